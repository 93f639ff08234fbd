// Copies and sums of rows, and the vector types that the other kernels share.

#if defined(CORNU_FUSED_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_FUSED_ROWS_INL_H
#undef CORNU_FUSED_ROWS_INL_H
#else
#define CORNU_FUSED_ROWS_INL_H
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <cstdint>

#include <cornu/backends/cpu/recurrent/fused/kernels/kernels.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::fused::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
constexpr std::int64_t kLanes = hn::MaxLanes(Tag<T>());

template <bool kAdds, class D, class T>
HWY_INLINE void write_vector(D d, const T* x, const T* factors, std::int64_t at, T* out) {
  auto value = hn::LoadU(d, x + at);
  if (factors != nullptr) value = hn::Mul(value, hn::LoadU(d, factors + at));
  if constexpr (kAdds) value = hn::Add(value, hn::LoadU(d, out + at));
  hn::StoreU(value, d, out + at);
}

template <bool kAdds, class T>
void write_row(const T* x, const T* factors, std::int64_t count, T* out) {
  std::int64_t at = 0;
  for (; at + kLanes<T> <= count; at += kLanes<T>) {
    write_vector<kAdds>(Tag<T>(), x, factors, at, out);
  }
  if (!kAdds && at < count && at > 0) {
    // Writing an element twice does no harm, so the rest is one vector that overlaps the last.
    write_vector<kAdds>(Tag<T>(), x, factors, count - kLanes<T>, out);
    return;
  }
  for (; at < count; ++at) write_vector<kAdds>(hn::CappedTag<T, 1>(), x, factors, at, out);
}

template <class T>
void pack(Matrix<const T> source, std::int64_t rows, std::int64_t columns, Strips<T> out) {
  // A few rows at a time, so that reads stream along rows and writes fill whole cache lines.
  constexpr std::int64_t kRowsAtOnce = 8;
  const Tag<T> d;
  const std::int64_t whole = columns / kLanes<T>;
  const std::int64_t rest = columns % kLanes<T>;
  for (std::int64_t first = 0; first < rows; first += kRowsAtOnce) {
    const std::int64_t last = std::min(rows, first + kRowsAtOnce);
    for (std::int64_t strip = 0; strip < whole; ++strip) {
      for (std::int64_t row = first; row < last; ++row) {
        hn::Store(hn::LoadU(d, source.row(row) + strip * kLanes<T>), d,
                  out.row(strip) + row * kLanes<T>);
      }
    }
    for (std::int64_t row = first; rest > 0 && row < last; ++row) {
      T* const target = out.row(whole) + row * kLanes<T>;
      hn::Store(hn::Zero(d), d, target);
      write_row<false, T>(source.row(row) + whole * kLanes<T>, nullptr, rest, target);
    }
  }
}

}  // namespace cornu::internal::cpu::fused::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
