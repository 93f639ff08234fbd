#include <cornu/layers/activations/activation_layers.h>

#include <algorithm>
#include <cmath>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/classes.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_rules.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/penalties.h>
#include <cornu/layers/internal/tensor_config.h>

namespace cornu {

using namespace internal;

namespace {

/// A real option that Keras 2 may have saved as a NumPy scalar.
struct Real {
  double value = 0.0;

  Config to_config() const { return value; }
  static Real from_config(const Config& config) {
    return {config.is_map() ? tensor_from_config(config).item() : config.as_double()};
  }
};

void describe_real(Fields& fields, std::string_view key, double& value, bool may_be_negative) {
  Real real{value};
  fields.option(key, real);
  value = real.value;
  fields.check(std::isfinite(value) && (may_be_negative || value >= 0.0), key,
               may_be_negative ? "a finite number" : "a finite number, at least 0", value);
}

}  // namespace

ReLU::ReLU(const ReLUOptions& options) : LayerOf(LayerOptions::from(options)), options_(options) {
  check_options();
}

void ReLU::describe(Fields& fields) {
  std::optional<Real> top;
  if (options_.max_value) top = Real{*options_.max_value};
  fields.option("max_value", top);
  options_.max_value = top ? std::optional(top->value) : std::nullopt;
  const double max_value = options_.max_value.value_or(0.0);
  fields.check(max_value >= 0.0, "max_value", "at least 0", max_value);
  describe_real(fields, "negative_slope", options_.negative_slope, false);
  describe_real(fields, "threshold", options_.threshold, false);
}

Tensor ReLU::call(const Tensor& x) const {
  const double slope = options_.negative_slope, threshold = options_.threshold;
  const std::optional<double>& top = options_.max_value;
  if (!top && threshold == 0.0) return slope == 0.0 ? relu(x) : leaky_relu(x, slope);

  Tensor y;
  if (threshold == 0.0 && top == 6.0) {
    y = relu6(x);
  } else {
    y = threshold == 0.0 ? relu(x) : where(x <= threshold, 0, x);
    if (top) y = minimum(y, *top);
  }
  return slope == 0.0 ? y : y - slope * relu(threshold - x);
}

ThresholdedReLU::ThresholdedReLU(double theta, const LayerOptions& options)
    : LayerOf(options), theta_(theta) {
  check_options();
}

void ThresholdedReLU::describe(Fields& fields) {
  if (fields.loading()) describe_real(fields, "theta", theta_, false);
  describe_real(fields, "threshold", theta_, false);
}

Tensor ThresholdedReLU::call(const Tensor& x) const { return where(x <= theta_, 0, x); }

LeakyReLU::LeakyReLU(double negative_slope, const LayerOptions& options)
    : LayerOf(options), negative_slope_(negative_slope) {
  check_options();
}

void LeakyReLU::describe(Fields& fields) {
  describe_real(fields, "negative_slope", negative_slope_, false);
  if (fields.loading()) describe_real(fields, "alpha", negative_slope_, false);  // Its old name.
}

Tensor LeakyReLU::call(const Tensor& x) const { return leaky_relu(x, negative_slope_); }

ELU::ELU(double alpha, const LayerOptions& options) : LayerOf(options), alpha_(alpha) {
  check_options();
}

void ELU::describe(Fields& fields) { describe_real(fields, "alpha", alpha_, true); }

Tensor ELU::call(const Tensor& x) const { return elu(x, alpha_); }

PReLU::PReLU(const PReLUOptions& options)
    : LayerOf(LayerOptions::from(options)), options_(options) {
  check_options();
}

void PReLU::describe(Fields& fields) {
  fields.option("alpha_initializer", options_.alpha_initializer);
  fields.option("alpha_regularizer", options_.alpha_regularizer);
  fields.option("alpha_constraint", options_.alpha_constraint);
  fields.option("shared_axes", options_.shared_axes);
  for (const std::int64_t axis : options_.shared_axes)
    fields.check(axis >= 1, "each of shared_axes", "at least 1", axis);
}

bool PReLU::shares(int axis) const {
  return std::count(options_.shared_axes.begin(), options_.shared_axes.end(), axis) > 0;
}

void PReLU::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  const Shape& shape = inputs.front().shape();
  const int rank = alpha_.defined() ? alpha_.rank() + 1 : std::max(shape.rank(), 1);
  require_rank(*this, shape, rank, "(batch, ...)");
  named_axes(*this, "shared_axes", options_.shared_axes, shape);
  for (int axis = 1; axis < rank; ++axis) {
    if (!shares(axis))
      require_size(*this, shape, axis, alpha_.defined() ? alpha_.shape()[axis - 1] : kAnySize);
  }
}

void PReLU::build(const Shape& input) const {
  Shape shape;
  for (int axis = 1; axis < input.rank(); ++axis) shape.push_back(shares(axis) ? 1 : input[axis]);
  add_weight(alpha_, "alpha", shape,
             {.initializer = options_.alpha_initializer,
              .regularizer = options_.alpha_regularizer,
              .constraint = options_.alpha_constraint});
}

Tensor PReLU::call(const Tensor& x) const {
  const Tensor real = cast(x, compute_dtype());
  return relu(real) - alpha_ * relu(-real);
}

Softmax::Softmax(const SoftmaxOptions& options)
    : LayerOf(LayerOptions::from(options)), axis_(options.axis) {
  check_options();
}

void Softmax::describe(Fields& fields) { describe_axes(fields, axis_); }

Tensor Softmax::call(const Tensor& x) const {
  const Shape axes = named_axes(*this, "axis", axis_, x.shape());
  const auto normalized = [&](const Tensor& scores) {
    if (axes.rank() == 1) return softmax(scores, static_cast<int>(axes.front()));
    const Tensor wide = widened(scores);
    return cast(exp(wide - logsumexp(wide, axes, true)), compute_dtype());
  };
  Tensor mask = x.mask();
  if (!mask.defined() || *std::min_element(axes.begin(), axes.end()) >= mask.rank())
    return normalized(x);
  while (mask.rank() < x.rank()) mask = expand_dims(mask, -1);
  const double lowest = x.dtype() == DType::float16 ? -3e4 : -1e9;
  return where(mask, normalized(where(mask, x, lowest)), 0);
}

bool Softmax::works_step_by_step(int rank) const { return come_after_steps(axis_, rank); }

ActivityRegularization::ActivityRegularization(const ActivityRegularizationOptions& options)
    : LayerOf(LayerOptions::from(options)), l1_(options.l1), l2_(options.l2) {
  check_options();
}

void ActivityRegularization::describe(Fields& fields) {
  describe_real(fields, "l1", l1_, false);
  describe_real(fields, "l2", l2_, false);
}

void ActivityRegularization::configured() {
  // Some files repeat l1 and l2 under that key.
  LayerAccess::state(*this).activity_regularizer = {};
}

Tensor ActivityRegularization::call(const Tensor& x) const {
  if (x.size() == 0 || NoPenalties::active()) return x;
  const Tensor wide = widened(x);
  const std::int64_t rows = x.rank() > 0 ? x.shape().front() : 1;
  add_loss((l1_ * sum(abs(wide)) + l2_ * sum(square(wide))) / rows);
  return x;
}

void internal::register_activation_layers() {
  register_class<ActivityRegularization>();
  register_class<ELU>();
  register_class<LeakyReLU>();
  register_class<PReLU>();
  register_class<ReLU>();
  register_class<Softmax>();
  register_class<ThresholdedReLU>();
}

}  // namespace cornu
