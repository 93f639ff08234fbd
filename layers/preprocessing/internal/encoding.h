#pragma once

// What the preprocessing layers share.

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <cornu/layers/layer.h>

namespace cornu::internal {

/// Lists `output_mode`, which must be one of `modes`, and `sparse`.
void describe_output_mode(Fields& fields, std::string& mode, const std::vector<std::string>& modes);

/// Ids as `depth` columns: "one_hot" for each id, or else "multi_hot" or "count" over axis 1. An id
/// out of range sets no column.
Tensor encode_categories(const Tensor& ids, const std::string& mode, std::int64_t depth,
                         DType dtype);

/// The integers of a list or a Python tuple, or a single one.
std::vector<int> integers_in(const Config& config);

/// Runs `action`, and puts the layer's label before any error.
void in_name_of(const Layer& layer, const std::function<void()>& action);

}  // namespace cornu::internal
