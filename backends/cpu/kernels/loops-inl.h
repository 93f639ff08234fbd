// The loops that the kernels share.

#if defined(CORNU_LOOPS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef CORNU_LOOPS_INL_H
#undef CORNU_LOOPS_INL_H
#else
#define CORNU_LOOPS_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <cstdint>

#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/kernels/span.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Calls `body(d, i)` for whole vectors of T in [begin, end), and then for single lanes.
template <class T, class Body>
HWY_INLINE HWY_FLATTEN void for_each_vector(std::int64_t begin, std::int64_t end,
                                            const Body& body) {
  const hn::ScalableTag<T> d;
  const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
  std::int64_t i = begin;
  for (; i + lanes <= end; i += lanes) body(d, i);
  for (; i < end; ++i) body(hn::CappedTag<T, 1>(), i);
}

/// Stores `value(d, i)` at each place of the span's output.
template <class T, class Value>
HWY_INLINE HWY_FLATTEN void write_vectors(const Span& span, const Value& value) {
  T* const out = span.output<T>();
  const bool stream = span.bypass_cache && reinterpret_cast<std::uintptr_t>(out) % 64 == 0;
  for_each_vector<T>(0, span.count, [&](auto d, std::int64_t i) HWY_ATTR {
    const auto result = value(d, i);
    if constexpr (hn::MaxLanes(decltype(d)()) > 1) {
      if (stream) return hn::Stream(result, d, out + i);
    }
    hn::StoreU(result, d, out + i);
  });
  if (stream) hwy::FlushStream();
}

/// out[i] = value(i), for a plain scalar function that the compiler vectorises for this target.
template <class Out, class Value>
HWY_INLINE HWY_FLATTEN void write_elements(Out* out, std::int64_t count, const Value value) {
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) out[i] = value(i);
}

}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
