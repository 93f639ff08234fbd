// What the convolution kernels do to vectors of channels.

#if defined(CORNU_CHANNELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_CHANNELS_INL_H
#undef CORNU_CHANNELS_INL_H
#else
#define CORNU_CHANNELS_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>

#include <cornu/backends/cpu/kernels/binary-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::sliding::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<float>;
using Vector = hn::Vec<Tag>;
constexpr std::int64_t kLanes = hn::MaxLanes(Tag());

/// Calls `body(d, i)` for whole vectors in [begin, end), then for fours, and then for single lanes.
/// Channels are often so few that the rest is most of the work.
template <class Body>
HWY_INLINE HWY_FLATTEN void for_channels(std::int64_t begin, std::int64_t end, const Body& body) {
  std::int64_t i = begin;
  for (; i + kLanes <= end; i += kLanes) body(Tag(), i);
  if constexpr (kLanes > 4) {
    for (; i + 4 <= end; i += 4) body(hn::CappedTag<float, 4>(), i);
  }
  if constexpr (kLanes > 1) {
    for (; i < end; ++i) body(hn::CappedTag<float, 1>(), i);
  }
}

/// Sums that stay in registers.
template <int kRows, int kVectors, class D = Tag>
struct Tile {
  HWY_INLINE Tile() {
    for_each([](int /*row*/, int /*vector*/, auto& sum) HWY_ATTR { sum = hn::Zero(D()); });
  }

  template <class Function>
  HWY_INLINE void for_each(const Function& function) {
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
      for (int vector = 0; vector < kVectors; ++vector) function(row, vector, sums[row][vector]);
    }
  }

  HWY_INLINE void spill(float (&values)[kRows][kVectors * kLanes]) {
    for_each([&](int row, int vector, auto& sum)
                 HWY_ATTR { hn::StoreU(sum, D(), values[row] + vector * kLanes); });
  }

  hn::Vec<D> sums[kRows][kVectors];
};

/// `sum`, plus the bias from `at` if there is one, and then relu if asked.
template <class D, class V>
HWY_INLINE V Finish(D d, V sum, const float* bias, std::int64_t at, bool rectifies) {
  if (bias != nullptr) sum = hn::Add(sum, hn::LoadU(d, bias + at));
  return rectifies ? cpu::HWY_NAMESPACE::AtLeast(d, sum, 0) : sum;
}

/// The gradient from `at`, taken back through the relu that gave `gate`, if that is not null.
template <class D>
HWY_INLINE hn::Vec<D> Gated(D d, const float* dy, const float* gate, std::int64_t at) {
  const auto gradient = hn::LoadU(d, dy + at);
  if (gate == nullptr) return gradient;
  return cpu::HWY_NAMESPACE::Combine<Binary::relu_gradient>(d, hn::LoadU(d, gate + at), gradient);
}

template <class D, class V>
HWY_INLINE void AddTo(D d, V more, float* total) {
  hn::StoreU(hn::Add(hn::LoadU(d, total), more), d, total);
}

}  // namespace cornu::internal::cpu::sliding::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
