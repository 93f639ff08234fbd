#include <cornu/layers/normalization/sample_normalization.h>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/normalize.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/classes.h>
#include <cornu/layers/internal/layer_rules.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/normalization/internal/gamma_and_beta.h>

namespace cornu {

using namespace internal;

namespace {

/// The shape of a weight over `axes`, which `describe_axes` has sorted.
Shape weight_shape(const IntegerList& axes, const Shape& input) {
  Shape shape;
  for (const std::int64_t axis : axes) shape.push_back(input[static_cast<int>(axis)]);
  return shape;
}

/// Refuses an input that does not fit `weight`, which is undefined until the layer is built.
void check_sizes(const Layer& layer, const IntegerList& axes, const Shape& input,
                 const Weight& weight) {
  const Shape positions = named_axes(layer, "axis", axes, input);
  for (int i = 0; i < positions.rank(); ++i) {
    require_size(layer, input, static_cast<int>(positions[i]),
                 weight.defined() ? weight.shape()[i] : kAnySize);
  }
}

/// `x` as `layer` computes on it. Keras does not round float32 to a half type first.
Tensor unrounded(const Layer& layer, const Tensor& x) {
  const bool stays = x.dtype() == DType::float32 && layer.compute_dtype() != DType::float64;
  return (stays ? x : cast(x, layer.compute_dtype())).to(layer.device());
}

}  // namespace

LayerNormalization::LayerNormalization(const LayerNormalizationOptions& options)
    : LayerOf(LayerOptions::from(options)), options_(options) {
  check_options();
}

void LayerNormalization::describe(Fields& fields) {
  describe_axes(fields, options_.axis);
  describe_gamma_and_beta(fields, options_);
  describe_recent(fields, "rms_scaling", options_.rms_scaling, options_.rms_scaling);
}

void LayerNormalization::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  if (options_.scale || options_.center || options_.rms_scaling)
    check_sizes(*this, options_.axis, inputs.front().shape(), gamma_.defined() ? gamma_ : beta_);
}

void LayerNormalization::build(const Shape& input) const {
  if (options_.scale || options_.rms_scaling)
    add_weight(gamma_, "gamma", weight_shape(options_.axis, input), gamma_options(options_));
  if (options_.center && !options_.rms_scaling)
    add_weight(beta_, "beta", weight_shape(options_.axis, input), beta_options(options_));
}

Tensor LayerNormalization::call(const Tensor& x) const {
  const Shape axes = named_axes(*this, "axis", options_.axis, x.shape());
  const Tensor input = unrounded(*this, x);
  if (!options_.rms_scaling)
    return cast(normalize_layer(input, axes, {gamma_, beta_, options_.epsilon}), compute_dtype());
  const Tensor wide = widened(input);
  const Tensor factor = rsqrt(var(wide, axes, true) + options_.epsilon);
  return cast(wide * factor * spread_over(gamma_, wide, axes), compute_dtype());
}

bool LayerNormalization::works_step_by_step(int rank) const {
  return come_after_steps(options_.axis, rank);
}

GroupNormalization::GroupNormalization(const GroupNormalizationOptions& options)
    : LayerOf(LayerOptions::from(options)), options_(options) {
  check_options();
}

void GroupNormalization::describe(Fields& fields) {
  fields.option("groups", options_.groups);
  fields.check(options_.groups > 0 || options_.groups == -1, "groups", "at least 1, or -1",
               options_.groups);
  fields.option("axis", options_.axis);
  describe_gamma_and_beta(fields, options_);
}

void GroupNormalization::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  const Shape& shape = inputs.front().shape();
  check_sizes(*this, options_.axis, shape, gamma_.defined() ? gamma_ : beta_);
  if (shape.position(options_.axis) == 0)
    fail<ShapeError>("{} needs an axis after the batch's, but got the input {}.", label(), shape);
  const std::int64_t channels = shape[options_.axis];
  if (channels == 0 || channels % options_.groups != 0) {
    fail<ShapeError>("{} needs groups to divide the {} channels of the input {}, but it is {}.",
                     label(), channels, shape, options_.groups);
  }
}

void GroupNormalization::build(const Shape& input) const {
  const Shape shape = {input[options_.axis]};
  if (options_.scale) add_weight(gamma_, "gamma", shape, gamma_options(options_));
  if (options_.center) add_weight(beta_, "beta", shape, beta_options(options_));
}

Tensor GroupNormalization::call(const Tensor& x) const {
  const int axis = x.shape().position(options_.axis);
  const std::int64_t channels = x.shape()[axis];
  const std::int64_t groups = options_.groups == -1 ? channels : options_.groups;
  // With its channels first, each group is one row.
  const Tensor first = moveaxis(widened(unrounded(*this, x)), axis, 1);
  const Tensor rows =
      reshape(first, {x.shape().front() * groups, x.shape().without(0).count() / groups});
  const Tensor standard = normalize_layer(rows, {1}, {{}, {}, options_.epsilon});
  Tensor y = moveaxis(reshape(standard, first.shape()), 1, axis);
  if (gamma_.defined()) y = y * spread_over(gamma_, y, {axis});
  if (beta_.defined()) y = y + spread_over(beta_, y, {axis});
  return cast(y, compute_dtype());
}

RMSNormalization::RMSNormalization(const RMSNormalizationOptions& options)
    : LayerOf(LayerOptions::from(options)), options_(options) {
  check_options();
}

void RMSNormalization::describe(Fields& fields) {
  describe_axes(fields, options_.axis);
  describe_non_negative(fields, "epsilon", options_.epsilon);
}

void RMSNormalization::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  check_sizes(*this, options_.axis, inputs.front().shape(), scale_);
}

void RMSNormalization::build(const Shape& input) const {
  add_weight(scale_, "scale", weight_shape(options_.axis, input),
             {.initializer = "ones", .autocast = false});
}

Tensor RMSNormalization::call(const Tensor& x) const {
  return normalize_rms(cast(x, compute_dtype()),
                       named_axes(*this, "axis", options_.axis, x.shape()),
                       {scale_, {}, options_.epsilon});
}

bool RMSNormalization::works_step_by_step(int rank) const {
  return come_after_steps(options_.axis, rank);
}

UnitNormalization::UnitNormalization(const UnitNormalizationOptions& options)
    : LayerOf(LayerOptions::from(options)), axis_(options.axis) {
  check_options();
}

void UnitNormalization::describe(Fields& fields) { describe_axes(fields, axis_); }

Tensor UnitNormalization::call(const Tensor& x) const {
  constexpr double kLeastSquaredLength = 1e-24;
  const Tensor wide = widened(cast(x, compute_dtype()));
  const Tensor squares = sum(square(wide), named_axes(*this, "axis", axis_, x.shape()), true);
  return cast(wide * rsqrt(maximum(squares, kLeastSquaredLength)), compute_dtype());
}

bool UnitNormalization::works_step_by_step(int rank) const { return come_after_steps(axis_, rank); }

void internal::register_normalization_layers() {
  register_class<BatchNormalization>();
  register_class<GroupNormalization>();
  register_class<LayerNormalization>();
  register_class<RMSNormalization>();
  register_class<UnitNormalization>();
}

}  // namespace cornu
