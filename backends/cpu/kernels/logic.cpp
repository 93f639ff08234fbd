#include <cstdint>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/logic.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

template <Comparison kKind, class T>
void compare_span(const Span& span) {
  const T *a = span.input<T>(0), *b = span.input<T>(1);
  write_elements(span.output<std::uint8_t>(), span.count, [=](std::int64_t i) HWY_ATTR {
    if constexpr (kKind == Comparison::equal) return a[i] == b[i];
    if constexpr (kKind == Comparison::not_equal) return a[i] != b[i];
    if constexpr (kKind == Comparison::less) return a[i] < b[i];
    if constexpr (kKind == Comparison::less_equal) return a[i] <= b[i];
  });
}

template <class Word>
void select_span(const Span& span) {
  const auto* condition = span.input<std::uint8_t>(0);
  const Word *a = span.input<Word>(1), *b = span.input<Word>(2);
  write_elements(span.output<Word>(), span.count, [=](std::int64_t i) HWY_ATTR {
    const Word chosen = a[i], other = b[i];
    return condition[i] != 0 ? chosen : other;
  });
}

SpanKernel choose_compare(Comparison kind, DType dtype) {
  return with_computed_type(dtype, [kind]<class T>(T) {
    return with_kind<Comparison::less_equal>(
        kind, [](auto constant) -> SpanKernel { return compare_span<constant(), T>; });
  });
}

SpanKernel choose_select(DType dtype) {
  return with_word_type(size_of(dtype),
                        []<class Word>(Word) -> SpanKernel { return select_span<Word>; });
}

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(choose_compare);
SpanKernel compare_kernel(Comparison kind, DType dtype) {
  return HWY_DYNAMIC_DISPATCH(choose_compare)(kind, dtype);
}

HWY_EXPORT(choose_select);
SpanKernel select_kernel(DType dtype) { return HWY_DYNAMIC_DISPATCH(choose_select)(dtype); }

}  // namespace cornu::internal::cpu
#endif
