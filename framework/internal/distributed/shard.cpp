#include <cornu/framework/internal/distributed/shard.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/distributed/job.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/logits.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops.h>

namespace cornu::internal {

namespace {

thread_local const Shard* innermost = nullptr;
thread_local int whole_draw_scopes = 0;

Tensor summed(Job& job, bool counts, const Tensor& x);

/// Every rank uses the sum, so the gradient of each term is the sum of their gradients.
class SumOverRanksOp : public Op {
 public:
  SumOverRanksOp(Job& job, bool counts) : job_(job), counts_(counts) {}

  std::string_view name() const override { return "sum over ranks"; }
  Tensors gradient(const Backward& call) const override {
    return summed(job_, counts_, call.gradient());
  }

 private:
  Job& job_;
  bool counts_;
};

Tensor summed(Job& job, bool counts, const Tensor& x) {
  const Tensor plain = stop_gradient(x);
  Tensor total = job.sum(counts ? copy(plain) : zeros_like(plain));
  if (is_tracked(x)) record(std::make_shared<SumOverRanksOp>(job, counts), x, total);
  return total;
}

Tensor gather_values(const Tensor& x, const Part& part) {
  const std::optional<int> axis = impl(x).logits.softmax_axis;
  if (const Tensor logits = logits_behind(x, axis); logits.defined()) {
    const Tensor whole = gather_values(logits, part);
    return axis ? softmax(whole, *axis) : sigmoid(whole);
  }
  std::vector<std::pair<std::int64_t, std::int64_t>> widths(x.rank());
  widths.front() = {part.first, part.whole - part.first - x.shape().front()};
  const Tensor real = is_floating(x.dtype()) ? widened(x) : cast(x, DType::float64);
  return cast(sum_over_ranks(pad(real, widths)), x.dtype());
}

}  // namespace

Shard Shard::of(Job& job, std::int64_t total) {
  const std::int64_t rank = job.rank(), each = total / job.size(), spare = total % job.size();
  const std::int64_t rows = each + (rank < spare ? 1 : 0);
  if (rows == 0) return {.job = &job, .rows = 1, .total = total, .counts = false};
  return {&job, rank * each + std::min(rank, spare), rows, total};
}

const Shard* active_shard() { return innermost; }

ShardScope::ShardScope(const Shard* shard) : outer_(std::exchange(innermost, shard)) {}

ShardScope::~ShardScope() { innermost = outer_; }

Tensor sum_over_ranks(const Tensor& x) {
  if (innermost == nullptr || is_placeholder(x)) return x;
  return summed(*innermost->job, innermost->counts, x);
}

Tensor mean_over_ranks(const Tensor& x) {
  return innermost == nullptr ? x : sum_over_ranks(x * innermost->share());
}

Tensor gather_rows(const Tensor& x) {
  if (innermost == nullptr || !x.defined() || x.rank() == 0) return x;
  const std::int64_t size = x.shape().front();
  if (size % innermost->rows != 0) return x;
  return gather_values(x, part_of_axis(size)).with_mask(gather_rows(x.mask()));
}

Tensor scaled_to_batch(const Tensor& x) {
  return innermost == nullptr ? x : widened(x) / innermost->share();
}

Part part_of_axis(std::int64_t size) {
  if (innermost == nullptr || size % innermost->rows != 0) return {0, size};
  const std::int64_t each = size / innermost->rows;
  return {innermost->first * each, innermost->total * each};
}

WholeDraws::WholeDraws() { ++whole_draw_scopes; }

WholeDraws::~WholeDraws() { --whole_draw_scopes; }

bool WholeDraws::active() { return whole_draw_scopes > 0; }

Tensor part_of_draw(const Shape& shape, int axis, const std::function<Tensor(const Shape&)>& draw) {
  if (WholeDraws::active() || axis >= shape.rank()) return draw(shape);
  const Part part = part_of_axis(shape[axis]);
  const WholeDraws only_once;
  const Tensor whole = swapaxes(draw(shape.with(axis, part.whole)), 0, axis);
  // A copy, so that the rest need not be kept for the backward pass.
  return copy(swapaxes(whole[Slice{part.first, part.first + shape[axis]}], 0, axis));
}

}  // namespace cornu::internal
