#pragma once

#include <cstdint>
#include <vector>

#include <cornu/framework/fields.h>

namespace cornu::internal {

inline void describe_num_thresholds(Fields& fields, std::int64_t& count) {
  fields.option("num_thresholds", count);
  fields.check(count >= 1 && count <= 1'000'000, "num_thresholds", "from 1 to a million", count);
}

inline void check_thresholds(const Fields& fields, const std::vector<double>& thresholds) {
  for (const double threshold : thresholds) {
    fields.check(threshold >= 0 && threshold <= 1, "each of thresholds", "from 0 to 1", threshold);
  }
}

}  // namespace cornu::internal
