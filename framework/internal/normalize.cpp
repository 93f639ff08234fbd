#include <cornu/framework/internal/normalize.h>

#include <algorithm>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/indices.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/normalizations.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops.h>

namespace cornu::internal {

namespace {

using Kind = NormalizationKind;

/// What Keras adds to the count of unmasked values.
constexpr double kCountEpsilon = 1e-7;

// The compositions, which define the meaning.

Tensor scaled(const Tensor& centred, const Tensor& variance, const Shape& axes,
              const NormalizationWeights& weights) {
  Tensor y = centred * rsqrt(variance + weights.epsilon);
  if (weights.gamma.defined()) y = y * spread_over(weights.gamma, y, axes);
  return weights.beta.defined() ? y + spread_over(weights.beta, y, axes) : y;
}

Tensor composed_rows(Kind kind, const Tensor& x, const Shape& axes,
                     const NormalizationWeights& weights) {
  const Tensor wide = widened(x);
  const Tensor centred = kind == Kind::rms ? wide : wide - mean(wide, axes, true);
  return cast(scaled(centred, mean(square(centred), axes, true), axes, weights), x.dtype());
}

Tensor composed_channels(const Tensor& x, int axis, const Moments& moments,
                         const NormalizationWeights& weights) {
  const Tensor wide = widened(x);
  const Shape axes = {x.shape().position(axis)};
  return cast(scaled(wide - spread_over(moments.mean, wide, axes),
                     spread_over(moments.variance, wide, axes), axes, weights),
              x.dtype());
}

// The fused ops. Their inputs are an `x` of shape (outer, channels, inner), gamma and beta.

DType wide_dtype(const Tensor& x) {
  return x.dtype() == DType::float64 ? DType::float64 : DType::float32;
}

NormalizationCall call_for(Kind kind, const Tensors& inputs, double epsilon) {
  return {kind, view_of(inputs[0]), view_of(inputs[1]), view_of(inputs[2]), epsilon};
}

/// The op's second and third results.
struct SavedStatistics final : SavedState {
  Tensor mean, inverse_deviation;
};

class NormalizeOp : public Op {
 public:
  NormalizeOp(Kind kind, double epsilon) : kind_(kind), epsilon_(epsilon) {}

  std::string_view name() const override { return "normalization"; }
  void run(Forward& call) const override {
    const Tensors& out = call.outputs;
    call.backend.normalizations()->normalize(call_for(kind_, call.inputs, epsilon_),
                                             {view_of(out[1]), view_of(out[2])}, view_of(out[0]));
    if (!call.will_differentiate) return;
    const auto saved = std::make_shared<SavedStatistics>();
    saved->mean = out[1];
    saved->inverse_deviation = out[2];
    call.saved = saved;
  }
  bool keeps_input(std::size_t input, const std::vector<bool>& /*wanted*/) const override {
    return input < 2;
  }
  Tensors gradient(const Backward& call) const override {
    const Tensor &x = call.inputs[0], &gamma = call.inputs[1];
    if (!call.gradient().defined()) return {};
    if (is_tracked({x, gamma, call.gradient()}))
      return composed_gradient(x, gamma, call.gradient());

    Backend& backend = backend_of(x);
    const auto& saved = static_cast<const SavedStatistics&>(*call.saved);
    const Tensor g = contiguous(call.gradient().to(x.device()));
    Tensors results;
    for (const Spec& spec : call.input_specs)
      results.push_back(uninitialized(spec.shape, spec.dtype, backend));
    backend.normalizations()->gradient(
        call_for(kind_, {x, gamma, Tensor()}, epsilon_),
        {view_of(saved.mean), view_of(saved.inverse_deviation)}, view_of(g),
        {view_of(results[0]), view_of(results[1]), view_of(results[2])});
    return results;
  }

 private:
  /// One that can be differentiated again.
  Tensors composed_gradient(const Tensor& x, const Tensor& gamma, const Tensor& g) const {
    const NormalizationWeights weights{gamma, zeros_like(gamma), epsilon_};
    const auto forward = [&] {
      return kind_ == Kind::batch ? composed_channels(x, 1, channel_moments(x, 1), weights)
                                  : composed_rows(kind_, x, {1}, weights);
    };
    return grad(forward, {x, gamma, weights.beta}, g);
  }

  Kind kind_;
  double epsilon_;
};

/// Its last two inputs, the mean and the variance, are constants.
class NormalizeWithOp : public Op {
 public:
  explicit NormalizeWithOp(double epsilon) : epsilon_(epsilon) {}

  std::string_view name() const override { return "batch normalization"; }
  void run(Forward& call) const override {
    call.backend.normalizations()->normalize_with(call_for(Kind::batch, call.inputs, epsilon_),
                                                  view_of(call.inputs[3]), view_of(call.inputs[4]),
                                                  view_of(call.outputs[0]));
  }
  bool keeps_input(std::size_t input, const std::vector<bool>& wanted) const override {
    return input == 0 ? wanted[1] : input != 2;
  }
  Tensors gradient(const Backward& call) const override {
    const Tensor g = widened(call.gradient());
    const Tensor inverse = rsqrt(call.inputs[4] + epsilon_);
    Tensors results = {Tensor(), Tensor(), Tensor()};
    if (call.wanted[0])
      results[0] = cast(g * expand_dims(inverse * call.inputs[1], 1), call.input_specs[0].dtype);
    if (call.wanted[1])
      results[1] = inverse * sum(g * (call.inputs[0] - expand_dims(call.inputs[3], 1)), {0, 2});
    if (call.wanted[2]) results[2] = sum(g, {0, 2});
    return results;
  }

 private:
  double epsilon_;
};

bool fuses_normalization(Kind kind, const Tensor& x, const Shape& grouped,
                         const NormalizationWeights& weights) {
  if (CompositionScope::active() || is_placeholder(x) || x.size() == 0) return false;
  if (are_scattered({x, weights.gamma, weights.beta})) return false;
  const Normalizations* calls = backend_of(x).normalizations();
  if (calls == nullptr) return false;
  const std::optional<std::string> reason = calls->declines(kind, x.dtype(), grouped);
  if (reason) log_at(LogLevel::debug, "{} declined a fused call: {}", x.device(), *reason);
  return !reason;
}

Tensors fused_inputs(const Tensor& x, const Shape& grouped, const NormalizationWeights& weights) {
  const BackendScope scope(backend_of(x));
  const auto per_channel = [&](const Tensor& given, double neutral) {
    return given.defined() ? reshape(cast(given, wide_dtype(x)), {grouped[1]})
                           : full({grouped[1]}, neutral, wide_dtype(x));
  };
  return {reshape(x, grouped), per_channel(weights.gamma, 1), per_channel(weights.beta, 0)};
}

/// The output, the mean and the inverse deviation.
Tensors fused(Kind kind, const Tensor& x, const Shape& grouped,
              const NormalizationWeights& weights) {
  const Spec statistic{{grouped[kind == Kind::batch ? 1 : 0]}, wide_dtype(x)};
  const Spec specs[] = {{grouped, x.dtype()}, statistic, statistic};
  Tensors results =
      apply_many(NormalizeOp(kind, weights.epsilon), fused_inputs(x, grouped, weights), specs);
  results[0] = reshape(results[0], x.shape());
  return results;
}

Shape around_axis(const Tensor& x, int axis) {
  const int position = x.shape().position(axis);
  return around_axes(x.shape(), position, position + 1);
}

Tensor normalize_rows(Kind kind, const Tensor& x, const Shape& axes,
                      const NormalizationWeights& weights) {
  const int first = x.rank() - axes.rank();
  const Shape rows = around_axes(x.shape(), first, x.rank());
  const bool are_last = *std::min_element(axes.begin(), axes.end()) == first;
  if (are_last && fuses_normalization(kind, x, rows, weights))
    return fused(kind, x, rows, weights).front();
  return composed_rows(kind, x, axes, weights);
}

}  // namespace

Tensor spread_over(const Tensor& weights, const Tensor& x, const Shape& axes) {
  Shape shape;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const bool is_named = std::count(axes.begin(), axes.end(), axis) > 0;
    if (is_named || shape.rank() > 0) shape.push_back(is_named ? x.shape()[axis] : 1);
  }
  const Tensor values = cast(weights, x.dtype());
  return values.shape() == shape ? values : reshape(values, shape);
}

Moments channel_moments(const Tensor& x, int axis, const Tensor& mask) {
  const Shape grouped = around_axis(x, axis);
  const Tensor values = reshape(widened(x), grouped);
  if (!mask.defined()) {
    const Tensor centre = mean(values, {0, 2});
    return {centre, mean(square(values - expand_dims(centre, 1)), {0, 2})};
  }
  Tensor kept = mask.to(x.device());
  while (kept.rank() < x.rank()) kept = expand_dims(kept, -1);
  kept = reshape(broadcast_to(kept, x.shape()), grouped);
  const Tensor count = cast(sum(kept, {0, 2}), values.dtype()) + kCountEpsilon;
  const Tensor centre = sum(where(kept, values, 0), {0, 2}) / count;
  return {centre, sum(square(where(kept, values - expand_dims(centre, 1), 0)), {0, 2}) / count};
}

Tensor normalize_with(const Tensor& x, int axis, const Moments& moments,
                      const NormalizationWeights& weights) {
  const Shape grouped = around_axis(x, axis);
  if (is_tracked({moments.mean, moments.variance}) ||
      !fuses_normalization(Kind::batch, x, grouped, weights)) {
    return composed_channels(x, axis, moments, weights);
  }
  Tensors inputs = fused_inputs(x, grouped, weights);
  // Moving statistics may be updated again before the backward pass.
  const bool will_differentiate = is_tracked(inputs);
  for (const Tensor* moment : {&moments.mean, &moments.variance}) {
    const Tensor wide = contiguous(cast(*moment, wide_dtype(x)));
    inputs.push_back(will_differentiate ? copy(wide) : wide);
  }
  return reshape(apply_op(NormalizeWithOp(weights.epsilon), inputs, {grouped, x.dtype()}),
                 x.shape());
}

BatchNormalized normalize_batch(const Tensor& x, int axis, const NormalizationWeights& weights) {
  const Shape grouped = around_axis(x, axis);
  if (!fuses_normalization(Kind::batch, x, grouped, weights)) {
    const Moments moments = channel_moments(x, axis);
    return {composed_channels(x, axis, moments, weights),
            {stop_gradient(moments.mean), stop_gradient(moments.variance)}};
  }
  const Tensors results = fused(Kind::batch, x, grouped, weights);
  const Tensor variance = relu(reciprocal(square(stop_gradient(results[2]))) - weights.epsilon);
  return {results[0], {stop_gradient(results[1]), variance}};
}

Tensor normalize_layer(const Tensor& x, const Shape& axes, const NormalizationWeights& weights) {
  return normalize_rows(Kind::layer, x, axes, weights);
}

Tensor normalize_rms(const Tensor& x, const Shape& axes, const NormalizationWeights& weights) {
  return normalize_rows(Kind::rms, x, axes, weights);
}

}  // namespace cornu::internal
