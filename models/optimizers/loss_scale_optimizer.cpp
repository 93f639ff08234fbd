#include <cornu/models/optimizers/loss_scale_optimizer.h>

#include <algorithm>
#include <limits>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/profiling.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/option_rules.h>

namespace cornu {

namespace {

bool are_finite(const Tensors& gradients) {
  Tensor finite(true);
  for (const Tensor& gradient : gradients) {
    if (gradient.defined()) finite = finite.to(gradient.device()) & all(isfinite(gradient));
  }
  return finite.item<bool>();
}

}  // namespace

LossScaleOptimizer::LossScaleOptimizer(AnyOptimizer inner_optimizer,
                                       const LossScaleOptimizerOptions& options)
    : Implements(OptimizerOptions{.learning_rate = 0.0, .name = options.name}),
      inner_(std::move(inner_optimizer)),
      options_(options) {
  check_options();
}

LossScaleOptimizer::LossScaleOptimizer(Blank /*unused*/)
    : Implements(OptimizerOptions{.learning_rate = 0.0}) {}

void LossScaleOptimizer::describe_family(Fields& fields) {
  describe_name(fields);
  // Older files list the options that belong to the inner optimizer, at their defaults.
  for (const char* key :
       {"weight_decay", "clipnorm", "global_clipnorm", "clipvalue", "ema_overwrite_frequency",
        "loss_scale_factor", "gradient_accumulation_steps"}) {
    fields.fixed(key);
  }
  fields.fixed("use_ema", false);
  fields.harmless("ema_momentum");
  fields.fixed("dynamic", true);
}

void LossScaleOptimizer::describe(Fields& fields) {
  fields.required("inner_optimizer", inner_);
  if (!inner_.has_value() || inner_.get_if<LossScaleOptimizer>() != nullptr) {
    internal::fail("inner_optimizer must be an optimizer of another class, such as Adam.");
  }
  internal::describe_positive(fields, "initial_scale", options_.initial_scale);
  fields.option("dynamic_growth_steps", options_.dynamic_growth_steps);
  fields.check(options_.dynamic_growth_steps > 0, "dynamic_growth_steps", "at least 1",
               options_.dynamic_growth_steps);
}

void LossScaleOptimizer::build(const std::vector<Weight>& weights) const {
  inner_->build(weights);
  Optimizer::build(weights);
}

void LossScaleOptimizer::build_slots() const {
  add_scalar(finite_steps_, "step_counter", 0, DType::int32);
  add_scalar(scale_, "dynamic_scale", options_.initial_scale, DType::float32);
}

std::vector<Weight> LossScaleOptimizer::variables() const {
  std::vector<Weight> all = Optimizer::variables();
  const std::vector<Weight> inner = inner_->variables();
  all.insert(all.end(), inner.begin(), inner.end());
  return all;
}

double LossScaleOptimizer::dynamic_scale() const {
  return built() ? scale_.item() : options_.initial_scale;
}

Tensor LossScaleOptimizer::scale_loss(const Tensor& loss) const {
  return inner_->scale_loss(loss * dynamic_scale());
}

void LossScaleOptimizer::apply(const Tensors& gradients, const std::vector<Weight>& weights) const {
  if (gradients.empty() && weights.empty()) return;
  const internal::ProfileSpan profiled(Profile::Part::optimizer);
  build(weights);
  // The scale stays a normal float32: neither 0 nor infinity could be left again.
  using Limits = std::numeric_limits<float>;
  const double scale = dynamic_scale();
  if (!are_finite(gradients)) {
    finite_steps_.assign(0);
    scale_.assign(std::max<double>(scale / 2, Limits::min()));
    return;
  }
  std::vector<Tensor> unscaled;
  unscaled.reserve(gradients.size());
  for (const Tensor& gradient : gradients) {
    unscaled.push_back(gradient.defined() ? gradient / scale : gradient);
  }
  inner_->apply(unscaled, weights);
  const std::int64_t run = finite_steps_.item<std::int64_t>() + 1;
  const bool grows = run >= options_.dynamic_growth_steps;
  finite_steps_.assign(grows ? 0 : run);
  if (grows && scale * 2 <= Limits::max()) scale_.assign(scale * 2);
}

}  // namespace cornu
