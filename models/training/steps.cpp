// What a model does with one batch.

#include <algorithm>
#include <cstdint>
#include <map>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/profiling.h>
#include <cornu/framework/internal/thread_context.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/model.h>
#include <cornu/models/training/internal/class_weight.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/models/training/internal/inputs.h>
#include <cornu/models/training/internal/ranks.h>
#include <cornu/models/training/internal/shared_step.h>

namespace cornu {

using internal::Compilation;
using internal::compilation_of;
using internal::fail;

namespace {

double rows_of(const Batch& batch) {
  return static_cast<double>(internal::count_samples(batch.x, "x"));
}

void run_pending_checks(Compilation& compilation) {
  if (!compilation.pending_checks) return;
  const internal::ShardScope on_whole_batches(nullptr);
  std::exchange(compilation.pending_checks, nullptr)();
}

/// Runs `action`, and says in any error which of several outputs it was about.
template <class Action>
void for_output(const Compilation& compilation, std::size_t output, const Action& action) {
  try {
    action();
  } catch (Error& error) {
    compilation.blame(output, error);
    throw;
  }
}

Logs run_one_batch(const Model& model, internal::Step step, const Batch& given,
                   std::string_view verb, const std::map<std::int64_t, double>& class_weight = {}) {
  Compilation& compilation = compilation_of(model, verb);
  internal::check_class_weight(class_weight);
  const Batch batch = internal::checked_batch(given);
  const internal::ContextScope threads(internal::capped_context(model.max_threads()));
  const internal::BackendScope beside_model(internal::LayerAccess::backend(model));
  internal::check_values_fit(model, batch.x);
  compilation.reset_logs();
  return internal::on_all_ranks([&] {
    internal::agree_on_model(model, batch.x, INT64_MAX);
    internal::run_step(model, step, internal::weighted_by_class(batch, class_weight, model));
    return compilation_of(model, verb).logs();
  });
}

}  // namespace

Tensor Model::compute_loss(const Batch& batch, const Tensors& y_pred, bool training) const {
  if (whole_) return whole_->compute_loss(batch, y_pred, training);
  const internal::ProfileSpan profiled(Profile::Part::loss);
  Compilation& compilation = compilation_of(*this, "compute_loss");
  if (!compilation.lost_loss.empty()) {
    fail<StateError>("The model \"{}\" was loaded with no loss. Compile it with one. {}", name(),
                     compilation.lost_loss);
  }
  compilation.bind_to(y_pred);
  const Compilation::Targets targets = compilation.targets_of(batch);
  Tensor total;
  const auto add = [&](const Tensor& term) { total = total.defined() ? total + term : term; };
  for (std::size_t i = 0; i < y_pred.size(); ++i) {
    const Compilation::Output& output = compilation.outputs[i];
    if (!output.loss.has_value()) continue;
    for_output(compilation, i, [&] {
      const Tensor value =
          internal::loss_of_batch(*output.loss, targets.y[i], y_pred[i], targets.sample_weight[i]);
      if (!output.logged_as.empty()) track(output.logged_as, value, rows_of(batch));
      add(output.loss_weight == 1 ? value : value * output.loss_weight);
    });
  }
  for (const Tensor& penalty : losses()) add(penalty);
  if (!total.defined()) {
    fail<StateError>(
        "The model \"{}\" was compiled with no loss, and none of its layers adds one. Name one, "
        "as in model.compile({{.loss = \"mse\"}}).",
        name());
  }
  return total;
}

void Model::compute_metrics(const Batch& batch, const Tensors& y_pred) const {
  if (whole_) return whole_->compute_metrics(batch, y_pred);
  Compilation& compilation = compilation_of(*this, "compute_metrics");
  compilation.bind_to(y_pred);
  if (compilation.metrics.empty()) return;
  const Compilation::Targets targets = compilation.targets_of(batch);
  for (const Compilation::LoggedMetric& logged : compilation.metrics) {
    const std::size_t i = logged.output;
    for_output(compilation, i, [&] {
      internal::count_batch(*logged.metric, targets.y[i], y_pred[i],
                            logged.weighted ? targets.sample_weight[i] : Tensor());
    });
  }
}

void Model::track(std::string_view name, const Tensor& value, double weight) const {
  const internal::ProfileSpan profiled(Profile::Part::metrics);
  std::vector<Compilation::Mean>& means = compilation_of(*this, "track").means;
  const Tensor plain = stop_gradient(value);
  const Tensor share = cast(plain.rank() == 0 ? plain : mean(plain), DType::float64) * weight;
  const auto found = std::find_if(means.begin(), means.end(), [&](const Compilation::Mean& other) {
    return other.name == name;
  });
  if (found == means.end()) {
    means.push_back({std::string(name), share, weight});
  } else {
    found->total = found->total + share;
    found->weight += weight;
  }
}

void Model::train_step(const Batch& batch) const {
  if (whole_) return whole_->train_step(batch);
  run_pending_checks(compilation_of(*this, "train_step"));
  const AnyOptimizer updater = optimizer();
  if (!updater.has_value()) {
    fail<StateError>("The model \"{}\" was compiled with no optimizer, which training needs.",
                     name());
  }
  internal::build_for(*this, batch.x);
  const std::vector<Weight> trained = trainable_weights();
  Tensors y_pred;
  Tensor loss;
  const Tensors gradients = grad(
      [&] {
        y_pred = outputs(batch.x, {.training = true});
        loss = compute_loss(batch, y_pred, /*training=*/true);
        return updater->scale_loss(loss);
      },
      trained);
  // First, so that targets which a metric refuses leave the weights as they were.
  compute_metrics(batch, y_pred);
  track("loss", loss, rows_of(batch));
  updater->apply(gradients, trained);
}

void Model::test_step(const Batch& batch) const {
  if (whole_) return whole_->test_step(batch);
  run_pending_checks(compilation_of(*this, "test_step"));
  const Tensors y_pred = outputs(batch.x, {.training = false});
  track("loss", compute_loss(batch, y_pred, /*training=*/false), rows_of(batch));
  compute_metrics(batch, y_pred);
}

Tensors Model::predict_step(const Tensors& x) const {
  return whole_ ? whole_->predict_step(x) : outputs(x, {.training = false});
}

Logs Model::train_on_batch(const Tensors& x, const Tensors& y,
                           const TrainOnBatchOptions& options) const {
  return run_one_batch(*this, &Model::train_step, {x, y, options.sample_weight}, "train_on_batch",
                       options.class_weight);
}

Logs Model::test_on_batch(const Tensors& x, const Tensors& y,
                          const TestOnBatchOptions& options) const {
  return run_one_batch(*this, &Model::test_step, {x, y, options.sample_weight}, "test_on_batch");
}

}  // namespace cornu
