#include <cornu/layers/normalization/batch_normalization.h>

#include <array>
#include <cmath>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/normalize.h>
#include <cornu/framework/internal/step/trace.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_rules.h>
#include <cornu/layers/normalization/internal/gamma_and_beta.h>

namespace cornu {

using namespace internal;

namespace {

using Bound = std::pair<std::string_view, std::optional<double> RenormClipping::*>;
constexpr std::array<Bound, 3> kBounds = {{{"rmax", &RenormClipping::rmax},
                                           {"rmin", &RenormClipping::rmin},
                                           {"dmax", &RenormClipping::dmax}}};

void move_towards(const Weight& moving, const Tensor& value, double momentum) {
  moving.assign(widened(moving) * momentum + value * (1.0 - momentum));
}

/// The share of each channel's values that `mask` keeps.
Tensor kept_share(const Tensor& mask, const Tensor& x, int axis) {
  if (!mask.defined()) return ones({}, DType::float64);
  const Tensor kept = cast(mask, DType::float64);
  const int position = x.shape().position(axis);
  if (position >= kept.rank()) return mean(kept);
  return mean(reshape(moveaxis(kept, position, 0), {x.shape()[axis], -1}), 1);
}

/// Those of the whole batch, even where this rank has a part of it.
Moments batch_moments(const Tensor& x, int axis, const Tensor& mask) {
  Moments own = channel_moments(x, axis, mask);
  if (active_shard() == nullptr || is_placeholder(x)) return own;
  // In float64, the mean of the squares keeps enough digits of the variance.
  const Tensor centre = cast(own.mean, DType::float64);
  const Tensor powers = stack({ones_like(centre), centre, own.variance + square(centre)});
  const Tensor means = mean_over_ranks(powers * kept_share(mask, x, axis));
  const Tensor whole = divide_no_nan(means[1], means[0]);
  const Tensor variance = relu(divide_no_nan(means[2], means[0]) - square(whole));
  return {cast(whole, own.mean.dtype()), cast(variance, own.mean.dtype())};
}

}  // namespace

Config RenormClipping::to_config() const {
  Config config = Config::map();
  for (const auto& [key, field] : kBounds) {
    if (const std::optional<double>& bound = this->*field) config.set(key, *bound);
  }
  return config;
}

RenormClipping RenormClipping::from_config(const Config& config) {
  RenormClipping clipping;
  if (config.is_null()) return clipping;
  Config rest = config;
  for (const auto& [key, field] : kBounds) {
    if (const Config* bound = config.find(key))
      clipping.*field = ConfigCodec<std::optional<double>>::read(*bound);
    rest.erase(key);
  }
  if (!rest.keys().empty()) fail("the keys must be rmax, rmin and dmax, but got {}.", config);
  return clipping;
}

BatchNormalization::BatchNormalization(const BatchNormalizationOptions& options)
    : LayerOf(LayerOptions::from(options)), options_(options) {
  check_options();
}

void BatchNormalization::describe(Fields& fields) {
  IntegerList axis = options_.axis;  // Keras 2 saved a list.
  fields.option("axis", axis);
  fields.check(axis.size() == 1 && axis[0] >= -Shape::kMaxRank && axis[0] < Shape::kMaxRank, "axis",
               "one axis", axis.to_config());
  options_.axis = static_cast<int>(axis[0]);
  describe_fraction(fields, "momentum", options_.momentum);
  describe_gamma_and_beta(fields, options_);
  fields.option("moving_mean_initializer", options_.moving_mean_initializer);
  fields.option("moving_variance_initializer", options_.moving_variance_initializer);
  fields.harmless("synchronized");  // The statistics are always those of the whole batch.
  describe_renorm(fields);
}

void BatchNormalization::describe_renorm(Fields& fields) {
  if (!options_.renorm && !fields.loading()) return;  // Older releases of Keras 3 refuse the keys.
  fields.option("renorm", options_.renorm);
  fields.option("renorm_clipping", options_.renorm_clipping);
  const auto& [rmax, rmin, dmax] = options_.renorm_clipping;
  fields.check(rmin.value_or(-HUGE_VAL) <= rmax.value_or(HUGE_VAL) && dmax.value_or(0) >= 0,
               "renorm_clipping", "such that rmin <= rmax and dmax >= 0",
               options_.renorm_clipping.to_config());
  describe_fraction(fields, "renorm_momentum", options_.renorm_momentum);
}

void BatchNormalization::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  const Shape& shape = inputs.front().shape();
  named_axes(*this, "axis", options_.axis, shape);
  require_size(*this, shape, options_.axis,
               moving_mean_.defined() ? moving_mean_.size() : kAnySize);
}

void BatchNormalization::build(const Shape& input) const {
  const Shape shape = {input[options_.axis]};
  if (options_.scale) add_weight(gamma_, "gamma", shape, gamma_options(options_));
  if (options_.center) add_weight(beta_, "beta", shape, beta_options(options_));
  const auto add_statistic = [&](const Weight& slot, const char* name,
                                 const AnyInitializer& start) {
    add_weight(slot, name, shape, {.initializer = start, .trainable = false, .autocast = false});
  };
  add_statistic(moving_mean_, "moving_mean", options_.moving_mean_initializer);
  add_statistic(moving_variance_, "moving_variance", options_.moving_variance_initializer);
  if (!options_.renorm) return;
  add_statistic(moving_stddev_, "moving_stddev", options_.moving_variance_initializer);
  add_statistic(renorm_mean_, "renorm_mean", options_.moving_mean_initializer);
  add_statistic(renorm_stddev_, "renorm_stddev", options_.moving_variance_initializer);
  for (const Weight* deviation : {&moving_stddev_, &renorm_stddev_}) {
    if (!is_placeholder(*deviation)) deviation->assign(sqrt(*deviation));
  }
}

Tensor BatchNormalization::call(const Tensor& x) const {
  const Tensor input = cast(x, compute_dtype()).to(device()), mask = x.mask();
  const NormalizationWeights weights{gamma_, beta_, options_.epsilon};
  if (!training() || !trainable() || x.size() == 0)
    return normalize_with(input, options_.axis, {moving_mean_, moving_variance_}, weights);
  StepTrace::refuse(StepTrace::kOverwrites);  // In a cell, it updates its statistics at each step.
  if (options_.renorm) return renormalized(input, mask);

  BatchNormalized batch;
  if (mask.defined() || active_shard() != nullptr) {
    const Moments moments = batch_moments(input, options_.axis, mask);
    batch = {normalize_with(input, options_.axis, moments, weights),
             {stop_gradient(moments.mean), stop_gradient(moments.variance)}};
  } else {
    batch = normalize_batch(input, options_.axis, weights);
  }
  if (!is_placeholder(x)) {
    move_towards(moving_mean_, batch.moments.mean, options_.momentum);
    move_towards(moving_variance_, batch.moments.variance, options_.momentum);
  }
  return batch.output;
}

Tensor BatchNormalization::renormalized(const Tensor& x, const Tensor& mask) const {
  const Moments moments = batch_moments(x, options_.axis, mask);
  const Tensor centre = stop_gradient(moments.mean);
  const Tensor deviation = sqrt(stop_gradient(moments.variance) + options_.epsilon);

  const Tensor usual = maximum(widened(renorm_stddev_), std::sqrt(options_.epsilon));
  const auto& [rmax, rmin, dmax] = options_.renorm_clipping;
  const double limit = dmax.value_or(HUGE_VAL);
  Tensor factor = clip(deviation / usual, rmin.value_or(-HUGE_VAL), rmax.value_or(HUGE_VAL));
  Tensor shift = clip((centre - renorm_mean_) / usual, -limit, limit);
  if (gamma_.defined()) {
    factor = factor * gamma_;
    shift = shift * gamma_;
  }
  if (beta_.defined()) shift = shift + beta_;

  if (!is_placeholder(x)) {
    move_towards(renorm_mean_, centre, options_.renorm_momentum);
    move_towards(renorm_stddev_, deviation, options_.renorm_momentum);
    move_towards(moving_mean_, centre, options_.momentum);
    move_towards(moving_stddev_, deviation, options_.momentum);
    moving_variance_.assign(relu(square(widened(moving_stddev_)) - options_.epsilon));
  }
  return normalize_with(x, options_.axis, moments, {factor, shift, options_.epsilon});
}

}  // namespace cornu
