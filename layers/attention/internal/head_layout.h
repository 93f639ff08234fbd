#pragma once

#include <cstdint>
#include <optional>

#include <cornu/layers/attention/internal/sources.h>

namespace cornu::internal {

/// How the axes of projected inputs, (batch, ..., heads, size), become those of the scores: first
/// the axes that are not attended to, which end with the heads; then the query's; then the key's.
class HeadLayout {
 public:
  /// `rank` is that of the inputs before their projection.
  HeadLayout(int rank, const Shape& attended_axes);

  /// The product of each query with each key. There may be fewer heads of keys than of queries.
  Tensor scores(const Tensor& query, const Tensor& key) const;
  /// What all the masks allow, in a shape that broadcasts to `scores`. Undefined if there is none.
  Tensor allowed(const AttentionSources& in, const CallOptions& options,
                 std::optional<std::int64_t> sliding_window, const Shape& scores) const;
  /// The softmax over the key's axes.
  Tensor weights(const Tensor& scores) const;
  /// The weighted sums of `value`, with the axes of a projected query.
  Tensor combine(const Tensor& weights, const Tensor& value) const;

 private:
  /// A projected input as matrices, each with the rows of `merged_heads` heads.
  Tensor as_matrices(const Tensor& x, std::int64_t merged_heads) const;
  /// The mask of an input, with axes of size 1 from `at` on for those of the other input.
  Tensor spread(const Tensor& mask, int at) const;

  Shape order_;
  int outer_;
  int attended_;
};

}  // namespace cornu::internal
