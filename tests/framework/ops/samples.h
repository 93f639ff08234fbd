#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

inline constexpr DType kFloating[] = {DType::float32, DType::float64, DType::float16,
                                      DType::bfloat16};
inline constexpr DType kIntegers[] = {DType::int32, DType::int64, DType::uint8};
inline constexpr DType kDTypes[] = {DType::float32, DType::float64, DType::float16, DType::bfloat16,
                                    DType::int32,   DType::int64,   DType::uint8,   DType::bool_};
inline constexpr float kInf = std::numeric_limits<float>::infinity();
inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

/// A few units in the last place.
inline double tolerance_of(DType dtype) {
  if (dtype == DType::float64) return 1e-13;
  if (dtype == DType::float16) return 3e-3;
  return dtype == DType::bfloat16 ? 2e-2 : 1e-6;
}

/// 0, 1, 2... as int32.
inline Tensor counting(const Shape& shape) { return reshape(arange(shape.count()), shape); }

/// The values of `x` as they are, transposed in memory, reversed in memory, and with gaps.
inline Tensors layouts_of(const Tensor& x) {
  return {x.clone(), transpose(transpose(x).clone()), flip(flip(x).clone()),
          stack({zeros_like(x), x}, -1)[{kEllipsis, 1}]};
}

/// A check that `op` gives `want`, dtype included, however its input is laid out.
struct Example {
  const char* name;
  std::function<Tensor(const Tensor&)> op;
  Tensor want;
};

inline void check_examples(const Tensor& input, const std::vector<Example>& examples) {
  for (const Tensor& x : layouts_of(input)) {
    for (const auto& [name, op, want] : examples) {
      const Tensor got = op(x);
      EXPECT_EQ(got.dtype(), want.dtype()) << name;
      EXPECT_TRUE(is_close(got, want)) << name << " with strides " << x.strides();
    }
  }
}

}  // namespace cornu::test
