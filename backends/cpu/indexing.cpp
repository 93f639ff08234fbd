#include <cornu/backends/cpu/indexing.h>

#include <cstring>

#include <cornu/backends/common/index_errors.h>
#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/map.h>
#include <cornu/backends/cpu/parallel.h>

namespace cornu::internal::cpu {
namespace {

/// The (outer, count, inner) indices into an axis of size `n`.
class Indices {
 public:
  Indices(const View& view, std::int64_t n, bool from_end)
      : view_(view),
        strides_{view.strides[0], view.strides[1], view.strides[2]},
        n_(n),
        lowest_(from_end ? -n : 0) {}

  /// Whether one index stands for a whole row of `inner` elements, as in an embedding.
  bool pick_rows() const { return strides_[2] == 0 && view_.shape[2] > 1; }

  /// Counted from 0.
  std::int64_t at(std::int64_t outer, std::int64_t j, std::int64_t i) const {
    const std::int64_t index =
        index_at(view_, outer * strides_[0] + j * strides_[1] + i * strides_[2]);
    if (index < lowest_ || index >= n_) refuse_index(index, lowest_, n_);
    return index < 0 ? index + n_ : index;
  }

 private:
  const View& view_;
  std::int64_t strides_[3], n_, lowest_;
};

/// Calls `function(row, outer, j)` for rows `begin` to `end` of an (outer, count) array.
template <class Function>
void for_each_row(std::int64_t begin, std::int64_t end, std::int64_t count,
                  const Function& function) {
  std::int64_t outer = begin / count, j = begin % count;
  for (std::int64_t row = begin; row < end; ++row) {
    function(row, outer, j);
    if (++j == count) j = 0, ++outer;
  }
}

template <class Word>
void gather_words(const View& x, const Indices& indices, const View& out) {
  const std::int64_t n = x.shape[1], count = out.shape[1], inner = out.shape[2];
  const bool pick_rows = indices.pick_rows();
  const std::int64_t grain = (pick_rows ? kLightGrain : kHeavyGrain) / inner;
  parallel_for(out.shape[0] * count, grain, [&](std::int64_t begin, std::int64_t end) {
    for_each_row(begin, end, count, [&](std::int64_t row, std::int64_t outer, std::int64_t j) {
      const Word* from = x.as<const Word>() + outer * n * inner;
      Word* to = out.as<Word>() + row * inner;
      if (pick_rows) {
        std::memcpy(to, from + indices.at(outer, j, 0) * inner, inner * sizeof(Word));
      } else {
        for (std::int64_t i = 0; i < inner; ++i) to[i] = from[indices.at(outer, j, i) * inner + i];
      }
    });
  });
}

/// Every thread reads all the indices, and adds the rows whose targets are its own.
template <class T>
void scatter_rows(const View& x, const Indices& indices, const View& out) {
  const std::int64_t n = out.shape[1], count = x.shape[1], inner = x.shape[2];
  const std::int64_t parts = inner < 16 ? 1 : part_count(x.shape.count(), kLightGrain);
  const SpanKernel add = binary_kernel(Binary::add, x.dtype);
  parallel_tasks(parts, [&](std::int64_t part) {
    for_each_row(0, x.shape[0] * count, count,
                 [&](std::int64_t row, std::int64_t outer, std::int64_t j) {
                   const std::int64_t target = outer * n + indices.at(outer, j, 0);
                   if (target % parts != part) return;
                   T* sum = out.as<T>() + target * inner;
                   add({.inputs = {sum, x.as<T>() + row * inner}, .out = sum, .count = inner});
                 });
  });
}

template <class T>
void scatter_elements(const View& x, const Indices& indices, const View& out) {
  const std::int64_t n = out.shape[1], count = x.shape[1], inner = x.shape[2];
  parallel_for(x.shape[0], kHeavyGrain / (count * inner),
               [&](std::int64_t begin, std::int64_t end) {
                 for_each_row(begin * count, end * count, count,
                              [&](std::int64_t row, std::int64_t outer, std::int64_t j) {
                                for (std::int64_t i = 0; i < inner; ++i) {
                                  out.as<T>()[(outer * n + indices.at(outer, j, i)) * inner + i] +=
                                      x.as<T>()[row * inner + i];
                                }
                              });
               });
}

}  // namespace

void gather(const View& x, const View& indices, bool from_end, const View& out) {
  const Indices checked(indices, x.shape[1], from_end);
  with_word_type(size_of(x.dtype), [&]<class Word>(Word) { gather_words<Word>(x, checked, out); });
}

void scatter_add(const View& x, const View& indices, const View& out) {
  const Indices checked(indices, out.shape[1], true);
  const Widened terms(x), sums(out);
  with_real_type(x.dtype, [&]<class T>(T) {
    if (checked.pick_rows()) return scatter_rows<T>(*terms, checked, *sums);
    scatter_elements<T>(*terms, checked, *sums);
  });
  sums.store();
}

}  // namespace cornu::internal::cpu
