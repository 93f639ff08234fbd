#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <cornu/framework/fields.h>
#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// Lists `interpolation`, which must be one that `resize_axis` knows.
void describe_interpolation(Fields& fields, std::string& interpolation);

/// Resamples `axis` to `size`, with pixels' centres at the halves. Unless it takes the "nearest" or
/// the size stays, the result is float32 or float64. `antialias` widens the filter when shrinking.
Tensor resize_axis(const Tensor& x, int axis, std::int64_t size, std::string_view interpolation,
                   bool antialias = false);

}  // namespace cornu::internal
