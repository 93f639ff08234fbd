#pragma once

#include <cstdint>

#include <cornu/framework/dtype.h>
#include <cornu/framework/internal/kernel_kinds.h>

namespace cornu::internal::cpu {

/// One contiguous stretch of element-wise work. `out` may be one of the inputs.
struct Span {
  static constexpr int kMaxInputs = 3;

  const void* inputs[kMaxInputs] = {};
  void* out = nullptr;
  std::int64_t count = 0;
  std::int64_t position = 0;       ///< Of the first element, in the whole tensor.
  const void* settings = nullptr;  ///< Whatever else this kernel needs.
  bool bypass_cache = false;       ///< A hint that the whole output is too large to cache.

  template <class T>
  const T* input(int number) const {
    return static_cast<const T*>(inputs[number]);
  }
  template <class T>
  T* output() const {
    return static_cast<T*>(out);
  }
};

using SpanKernel = void (*)(const Span&);

// Each of these picks the kernel for this CPU. Unless it says otherwise, the kernel reads and
// writes `computed_as(dtype)`.

/// Reads `from` and writes `to`.
SpanKernel cast_kernel(DType from, DType to);
SpanKernel unary_kernel(Unary kind, DType dtype);
/// For the composite kinds.
SpanKernel activation_kernel(ActivationKind kind, DType dtype);
SpanKernel binary_kernel(Binary kind, DType dtype);
/// Writes bool.
SpanKernel compare_kernel(Comparison kind, DType dtype);
/// Reads a bool condition; the rest is `dtype`.
SpanKernel select_kernel(DType dtype);

/// Whether the kernel takes float64 for every floating dtype, because float32 would lose digits.
constexpr bool needs_float64(Unary kind) { return kind == Unary::sin || kind == Unary::cos; }

struct DrawSettings {
  RandomKey key;
  Distribution distribution = Distribution::uniform;
  DType dtype = DType::float32;  ///< What the values will be rounded to.
  double rate = 0;               ///< For dropout.
};

/// These two take DrawSettings.
SpanKernel random_kernel(DType dtype);
SpanKernel dropout_kernel(DType dtype);

}  // namespace cornu::internal::cpu
