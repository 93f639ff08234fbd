#pragma once

#include <cstdint>
#include <functional>
#include <unordered_set>

#include <cornu/framework/tensor.h>

namespace cornu::internal {

class Job;

/// The rows of a batch that this rank takes through a step.
///
/// A scalar that a rank computes, such as its loss, stands for the whole batch: the true value is
/// the mean of the ranks' values, weighted by their shares. So a mean over the rows, or a penalty
/// on a weight, is right as it is, and a sum over the rows must be scaled up.
struct Shard {
  /// As even a part of `total` rows as there is.
  static Shard of(Job& job, std::int64_t total);

  double share() const { return static_cast<double>(rows) / static_cast<double>(total); }
  /// Whether `x` has something for each of the rows, along its first axis.
  bool spans(const Tensor& x) const { return x.rank() > 0 && x.shape().front() == rows; }

  Job* job = nullptr;
  std::int64_t first = 0, rows = 0, total = 0;
  /// False on a rank that is left with no rows. It goes through the step with a copy of the first,
  /// and adds zeros to every sum.
  bool counts = true;
  /// The ids of the tensors whose gradients are summed over the ranks.
  std::unordered_set<std::uint64_t> weights = {};
};

/// That of the distributed step in progress on this thread, or null.
const Shard* active_shard();

/// Makes `shard`, which may be null, the active one while it lives.
class ShardScope {
 public:
  explicit ShardScope(const Shard* shard);
  ShardScope(const ShardScope&) = delete;
  ShardScope& operator=(const ShardScope&) = delete;
  ~ShardScope();

 private:
  const Shard* outer_;
};

// With no shard active, these four return `x`. They can be differentiated. The first two take
// float32 or float64.

Tensor sum_over_ranks(const Tensor& x);
/// Weighted by the ranks' shares.
Tensor mean_over_ranks(const Tensor& x);
/// The rows of all the ranks, with their mask, and the logits behind them.
Tensor gather_rows(const Tensor& x);
/// Lets `x`, a sum over this rank's rows, stand for the sum over the batch.
Tensor scaled_to_batch(const Tensor& x);

/// Where this rank's part of an axis lies in the whole.
struct Part {
  std::int64_t first = 0, whole = 0;
};
/// An axis whose size is a multiple of the rows is taken to run over them. Any other is whole.
Part part_of_axis(std::int64_t size);

/// While it lives, each random draw on this thread is the same on every rank.
class WholeDraws {
 public:
  WholeDraws();
  WholeDraws(const WholeDraws&) = delete;
  WholeDraws& operator=(const WholeDraws&) = delete;
  ~WholeDraws();

  static bool active();
};

Tensor part_of_draw(const Shape& shape, int axis, const std::function<Tensor(const Shape&)>& draw);

/// `draw(shape)`. But in a shard, where `axis` runs over the rows, it is this rank's part of the
/// draw that one process would make.
template <class Draw>
Tensor draw_by_rows(const Shape& shape, int axis, const Draw& draw) {
  return active_shard() == nullptr ? draw(shape) : part_of_draw(shape, axis, draw);
}

}  // namespace cornu::internal
