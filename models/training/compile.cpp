#include <cmath>
#include <memory>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/optimizers/loss_scale_optimizer.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu {

using internal::Compilation;
using internal::fail;

namespace {

void check_values(const CompileOptions& options) {
  for (const double weight : options.loss_weights) {
    if (!std::isfinite(weight)) fail("loss_weights must be finite, but one is {}.", weight);
  }
  for (const PerOutput<Metrics>* groups : {&options.metrics, &options.weighted_metrics}) {
    for (const Metrics& group : *groups) {
      for (const AnyMetric& metric : group) {
        if (!metric.has_value()) fail("compile got an empty metric. Name one, or leave it out.");
      }
    }
  }
}

}  // namespace

AnyOptimizer internal::with_loss_scaling(const AnyOptimizer& optimizer) {
  if (!optimizer.has_value() || optimizer.get_if<LossScaleOptimizer>() != nullptr) return optimizer;
  return LossScaleOptimizer(optimizer, {.name = "loss_scale_optimizer"});
}

void Model::compile(const CompileOptions& options) const {
  check_values(options);
  auto compilation = std::make_shared<Compilation>();
  compilation->options = options;
  if (options.auto_scale_loss && dtype_policy() == DTypePolicy("mixed_float16")) {
    compilation->options.optimizer = internal::with_loss_scaling(options.optimizer);
  }
  if (!output_tensors().empty()) compilation->bind(output_names());
  model_->compilation = std::move(compilation);
}

bool Model::compiled() const { return model_->compilation != nullptr; }

CompileOptions Model::compile_options() const {
  return compiled() ? model_->compilation->options : CompileOptions{.optimizer = {}};
}

AnyOptimizer Model::optimizer() const {
  return compiled() ? model_->compilation->options.optimizer : AnyOptimizer();
}

std::vector<AnyOptimizer> Model::optimizers() const {
  if (whole_) return whole_->optimizers();
  if (!optimizer().has_value()) return {};
  return {optimizer()};
}

}  // namespace cornu
