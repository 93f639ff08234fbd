#include <cornu/backends/cpu/kernels/matrix.h>

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/matrix.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

template <class Word>
void transpose_words(const Word* x, std::int64_t x_stride, Word* out, std::int64_t out_stride,
                     std::int64_t rows, std::int64_t columns) {
  std::int64_t row = 0;
#if HWY_TARGET != HWY_SCALAR
  if constexpr (sizeof(Word) == 4) {
    const hn::FixedTag<Word, 4> d;
    for (; row + 4 <= rows && columns >= 4; row += 4) {
      for (std::int64_t next = 0; next < columns; next += 4) {
        const std::int64_t column = std::min(next, columns - 4);  // The last square may overlap.
        const Word* from = x + column * x_stride + row;
        Word* to = out + row * out_stride + column;
        const auto v0 = hn::LoadU(d, from), v1 = hn::LoadU(d, from + x_stride);
        const auto v2 = hn::LoadU(d, from + 2 * x_stride), v3 = hn::LoadU(d, from + 3 * x_stride);
        const auto low02 = hn::InterleaveLower(d, v0, v2), low13 = hn::InterleaveLower(d, v1, v3);
        const auto high02 = hn::InterleaveUpper(d, v0, v2), high13 = hn::InterleaveUpper(d, v1, v3);
        hn::StoreU(hn::InterleaveLower(d, low02, low13), d, to);
        hn::StoreU(hn::InterleaveUpper(d, low02, low13), d, to + out_stride);
        hn::StoreU(hn::InterleaveLower(d, high02, high13), d, to + 2 * out_stride);
        hn::StoreU(hn::InterleaveUpper(d, high02, high13), d, to + 3 * out_stride);
      }
    }
  }
#endif
  for (; row < rows; ++row) {
    write_elements(out + row * out_stride, columns,
                   [=](std::int64_t i) HWY_ATTR { return x[i * x_stride + row]; });
  }
}

void transpose_bytes(const void* x, std::int64_t x_stride, void* out, std::int64_t out_stride,
                     std::int64_t rows, std::int64_t columns, std::size_t size) {
  with_word_type(size, [&]<class Word>(Word) {
    transpose_words(static_cast<const Word*>(x), x_stride, static_cast<Word*>(out), out_stride,
                    rows, columns);
  });
}

const char* target_name() { return hwy::TargetName(HWY_TARGET); }

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(transpose_bytes);
void transpose(const void* x, std::int64_t x_stride, void* out, std::int64_t out_stride,
               std::int64_t rows, std::int64_t columns, std::size_t size) {
  HWY_DYNAMIC_DISPATCH(transpose_bytes)(x, x_stride, out, out_stride, rows, columns, size);
}

HWY_EXPORT(target_name);
const char* kernel_target() { return HWY_DYNAMIC_DISPATCH(target_name)(); }

}  // namespace cornu::internal::cpu
#endif
