#include <algorithm>
#include <cmath>
#include <memory>

#include <cornu/framework/internal/message.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu {

using internal::Compilation;
using internal::fail;

namespace {

bool is_logged(const Compilation& compilation, const std::string& name) {
  return name == "loss" ||
         std::any_of(compilation.metrics.begin(), compilation.metrics.end(),
                     [&](const Compilation::LoggedMetric& other) { return other.name == name; });
}

/// Keras's names: a weighted metric whose name is taken gets a prefix, and any repeat a number.
void add_metric(Compilation& compilation, const AnyMetric& metric, bool weighted) {
  if (!metric.has_value()) fail("compile was given an empty metric. Name one, or leave it out.");
  std::string stem = metric->name();
  if (weighted && is_logged(compilation, stem)) stem = "weighted_" + stem;
  std::string name = stem;
  for (int repeat = 1; is_logged(compilation, name); ++repeat) {
    name = internal::text("{}_{}", stem, repeat);
  }
  // A name stands for a new metric each time it is used, so no two entries share their totals.
  const std::string& requested = metric->requested_name();
  compilation.metrics.push_back(
      {name, requested.empty() ? metric : AnyMetric(requested), weighted});
}

}  // namespace

void Model::compile(const CompileOptions& options) const {
  if (const std::size_t outputs = output_tensors().size(); outputs > 1) {
    fail<UnsupportedError>(
        "{} has {} outputs, but cornu trains and evaluates models with one. predict_outputs needs "
        "no compile.",
        label(), outputs);
  }
  if (options.loss_weights.size() > 1) {
    fail("loss_weights must hold one number, for the one output, but holds {}.",
         options.loss_weights.size());
  }
  for (const double weight : options.loss_weights) {
    if (!std::isfinite(weight)) fail("loss_weights must be finite, but one is {}.", weight);
  }
  auto compilation = std::make_shared<Compilation>();
  compilation->options = options;
  for (const AnyMetric& metric : options.metrics) add_metric(*compilation, metric, false);
  for (const AnyMetric& metric : options.weighted_metrics) add_metric(*compilation, metric, true);
  model_->compilation = std::move(compilation);
}

bool Model::compiled() const { return model_->compilation != nullptr; }

CompileOptions Model::compile_options() const {
  return compiled() ? model_->compilation->options : CompileOptions{.optimizer = {}};
}

AnyOptimizer Model::optimizer() const { return compile_options().optimizer; }

}  // namespace cornu
