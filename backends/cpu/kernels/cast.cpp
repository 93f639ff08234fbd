#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/cast.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

template <class From, class To>
void cast_span(const Span& span) {
  const From* x = span.input<From>(0);
  To* out = span.output<To>();
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  // Without the F16C instructions, Highway's own conversions mishandle infinities and rounding.
  using Half = hwy::float16_t;
  if constexpr (std::is_same_v<From, Float16> && std::is_same_v<To, float>) {
    return for_each_vector<float>(0, span.count, [&](auto d, std::int64_t i) HWY_ATTR {
      const hn::Rebind<Half, decltype(d)> dh;
      hn::StoreU(hn::PromoteTo(d, hn::LoadU(dh, reinterpret_cast<const Half*>(x + i))), d, out + i);
    });
  } else if constexpr (std::is_same_v<From, float> && std::is_same_v<To, Float16>) {
    return for_each_vector<float>(0, span.count, [&](auto d, std::int64_t i) HWY_ATTR {
      const hn::Rebind<Half, decltype(d)> dh;
      hn::StoreU(hn::DemoteTo(dh, hn::LoadU(d, x + i)), dh, reinterpret_cast<Half*>(out + i));
    });
  }
#endif
  if constexpr (std::is_same_v<From, To>) {
    std::memcpy(out, x, span.count * sizeof(To));
  } else {
    write_elements(out, span.count, [=](std::int64_t i) HWY_ATTR { return convert<To>(x[i]); });
  }
}

SpanKernel choose_cast(DType from, DType to) {
  return with_stored_type(from, [to]<class From>(From) {
    return with_stored_type(to, []<class To>(To) -> SpanKernel { return cast_span<From, To>; });
  });
}

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(choose_cast);
SpanKernel cast_kernel(DType from, DType to) { return HWY_DYNAMIC_DISPATCH(choose_cast)(from, to); }

}  // namespace cornu::internal::cpu
#endif
