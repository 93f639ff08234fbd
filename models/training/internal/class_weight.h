#pragma once

#include <cstdint>
#include <map>

#include <cornu/models/model.h>

namespace cornu::internal {

void check_class_weight(const std::map<std::int64_t, double>& class_weight);
/// `batch` with the weight of each target's class as its sample weights.
Batch weighted_by_class(Batch batch, const std::map<std::int64_t, double>& class_weight,
                        const Model& model);

}  // namespace cornu::internal
