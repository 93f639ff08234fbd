#include <cornu/backends/cpu/kernels/fold.h>

#include <algorithm>

#include <cornu/backends/common/arithmetic.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/fold.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

template <Reduction kKind, class T>
using Total = std::conditional_t < std::is_same_v<T, float>&& kKind<Reduction::max, double, T>;

template <Reduction kKind, class T>
HWY_INLINE T combine(T a, T b) {
  if constexpr (kKind == Reduction::sum) return scalar::add(a, b);
  if constexpr (kKind == Reduction::prod) return scalar::multiply(a, b);
  if constexpr (kKind == Reduction::max) return scalar::maximum(a, b);
  if constexpr (kKind == Reduction::min) return scalar::minimum(a, b);
}

template <Reduction kKind, class T>
void into_totals(const void* data, std::int64_t rows, std::int64_t stride, std::int64_t columns,
                 void* out) {
  using Wide = Total<kKind, T>;
  // Four terms are added before they are widened. Factors are not: their errors would compound.
  using Early = std::conditional_t<kKind == Reduction::prod, Wide, T>;
  const T* x = static_cast<const T*>(data);
  Wide* totals = static_cast<Wide*>(out);
  std::int64_t row = 0;
  for (; row + 4 <= rows; row += 4) {
    const T *a = x + row * stride, *b = a + stride, *c = b + stride, *d = c + stride;
    write_elements(totals, columns, [=](std::int64_t i) HWY_ATTR {
      return combine<kKind, Wide>(totals[i], combine<kKind>(combine<kKind, Early>(a[i], b[i]),
                                                            combine<kKind, Early>(c[i], d[i])));
    });
  }
  for (; row < rows; ++row) {
    const T* a = x + row * stride;
    write_elements(totals, columns,
                   [=](std::int64_t i) HWY_ATTR { return combine<kKind, Wide>(totals[i], a[i]); });
  }
}

template <Reduction kKind, class T>
void each_row(const void* data, std::int64_t rows, std::int64_t stride, std::int64_t columns,
              void* out) {
  for (std::int64_t row = 0; row < rows; ++row) {
    const T* x = static_cast<const T*>(data) + row * stride;
    Total<kKind, T> total = x[0];
    for (std::int64_t i = 1; i < columns; ++i) total = combine<kKind, Total<kKind, T>>(total, x[i]);
    static_cast<T*>(out)[row] = static_cast<T>(total);
  }
}

template <class T>
void first_rows(const void* data, std::int64_t rows, std::int64_t stride, std::int64_t columns,
                const void* values, std::int32_t* positions) {
  const T *x = static_cast<const T*>(data), *wanted = static_cast<const T*>(values);
  if (stride == 1) {
    const hn::ScalableTag<T> d;
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
    std::int64_t row = 0;
    for (; row + lanes <= rows; row += lanes) {
      const auto v = hn::LoadU(d, x + row);
      if (!hn::AllFalse(d, hn::Eq(v, hn::Set(d, *wanted))) || !hn::AllTrue(d, hn::Eq(v, v))) break;
    }
    while (row + 1 < rows && x[row] != *wanted && !scalar::is_nan(x[row])) ++row;
    *positions = static_cast<std::int32_t>(row);
    return;
  }
  std::fill_n(positions, columns, 0);
  for (auto row = static_cast<std::int32_t>(rows - 1); row >= 0; --row) {
    const T* a = x + row * stride;
    write_elements(positions, columns, [=](std::int64_t i) HWY_ATTR {
      const std::int32_t later = positions[i];
      return a[i] == wanted[i] || scalar::is_nan(a[i]) ? row : later;
    });
  }
}

template <Reduction kKind, class T>
constexpr FoldKernels fold_entry() {
  return {dtype_of<Total<kKind, T>>(), into_totals<kKind, T>, each_row<kKind, T>, first_rows<T>};
}

FoldKernels choose_fold(Reduction kind, DType dtype) {
  if (kind == Reduction::argmax) kind = Reduction::max;
  if (kind == Reduction::argmin) kind = Reduction::min;
  if (dtype == DType::uint8 || dtype == DType::bool_) {
    return kind == Reduction::max ? fold_entry<Reduction::max, std::uint8_t>()
                                  : fold_entry<Reduction::min, std::uint8_t>();
  }
  return with_computed_type(dtype, [kind]<class T>(T) {
    return with_kind<Reduction::min>(kind,
                                     [](auto constant) { return fold_entry<constant(), T>(); });
  });
}

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(choose_fold);
FoldKernels fold_kernels(Reduction kind, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(choose_fold)(kind, dtype);
}

}  // namespace cornu::internal::cpu
#endif
