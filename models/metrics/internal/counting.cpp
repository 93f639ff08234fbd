#include <cornu/models/metrics/internal/counting.h>

#include <string_view>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops.h>
#include <cornu/models/losses/internal/targets.h>

namespace cornu::internal {

namespace {

class HistogramOp : public Op {
 public:
  std::string_view name() const override { return "histogram"; }
  void run(Forward& call) const override {
    const auto stacked = [](const Tensor& x) { return view_as(x, x.shape().inserted(0, 1)); };
    const View out = stacked(call.outputs[0]);
    call.backend.fill(0, out);
    if (call.inputs[0].size() > 0)
      call.backend.scatter_add(stacked(call.inputs[0]), stacked(call.inputs[1]), out);
  }
};

}  // namespace

ScoreTable as_table(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) {
  const Tensor mask = y_pred.mask();
  const std::int64_t outputs = y_pred.rank() > 1 ? y_pred.shape().back() : 1;
  const Shape shape = {outputs > 0 ? y_pred.size() / outputs : 0, outputs};
  const auto as_matrix = [&](const Tensor& x) { return reshape(stop_gradient(x), shape); };
  return {as_matrix(blank_masked_targets(targets_like(y_true, y_pred), mask)),
          as_matrix(blank_masked_targets(y_pred, mask)),
          as_matrix(cast(element_weights(y_pred, mask, sample_weight), DType::float64))};
}

Tensor weighted_histogram(const Tensor& bins, const Tensor& weights, std::int64_t count) {
  return apply_op(HistogramOp(),
                  {contiguous(stop_gradient(weights)), contiguous(cast(bins, DType::int32))},
                  {weights.shape().with(0, count), weights.dtype()});
}

}  // namespace cornu::internal
