#include <cornu/models/training/internal/shared_step.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <typeinfo>
#include <vector>

#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/registry.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/training/internal/inputs.h>
#include <cornu/models/training/internal/ranks.h>

namespace cornu::internal {

namespace {

/// A number that depends on the shapes and on the first sample. What lies on a GPU is not read.
double fingerprint_of(const Batch& batch) {
  double print = 0;
  for (const Tensors* part : {&batch.x, &batch.y, &batch.sample_weight}) {
    for (const Tensor& array : *part) {
      if (!array.defined()) continue;
      print += std::log1p(static_cast<double>(array.size()));
      if (array.device() != Device() || array.dtype() == DType::string) continue;
      const std::vector<double> values = array[0].to_vector<double>();
      for (std::size_t i = 0; i < values.size(); ++i) {
        if (std::isfinite(values[i])) print += std::abs(values[i]) * static_cast<double>(i % 7 + 1);
      }
    }
  }
  return print;
}

void require_one_batch(Job& job, const Batch& batch, std::int64_t samples) {
  constexpr double kRounding = 1e-6;
  const std::vector<Answer> all =
      job.meet({.what = Meeting::batch, .size = samples, .value = fingerprint_of(batch)});
  for (std::size_t other = 1; other < all.size(); ++other) {
    if (!(std::abs(all[other].value - all[0].value) > kRounding * all[0].value)) continue;
    fail(
        "Ranks 0 and {} were given different batches. Every rank must have all the data, in the "
        "same order, and takes its own part of each batch. A Dataset must draw from cornu's random "
        "functions, or from the seed of its Pass.",
        other);
  }
}

void set_to_zero(const Metric& metric) {
  for (const Weight& variable : metric.variables()) variable.assign(0);
}

/// Rank 0 alone carries the totals of earlier steps into the next sum.
void forget_totals(Compilation& compilation) {
  for (const Compilation::LoggedMetric& logged : compilation.metrics) set_to_zero(*logged.metric);
  for (Compilation::Mean& mean : compilation.means) {
    mean.total = zeros_like(mean.total);
    mean.weight = 0;
  }
}

/// Replaces float64 tensors by their sums: those on the host in one exchange, the rest in another.
void sum_each(Tensors& totals) {
  for (const bool on_host : {true, false}) {
    std::vector<Tensor*> chosen;
    Tensors parts;
    for (Tensor& total : totals) {
      if ((total.device() == Device()) != on_host) continue;
      chosen.push_back(&total);
      parts.push_back(reshape(total, {total.size()}));
    }
    if (parts.empty()) continue;
    const Tensor sums = sum_over_ranks(concatenate(parts));
    std::int64_t first = 0;
    for (Tensor* total : chosen) {
      *total = reshape(sums[Slice{first, first + total->size()}], total->shape());
      first += total->size();
    }
  }
}

void sum_totals(Compilation& compilation) {
  std::vector<Weight> variables;
  for (const Compilation::LoggedMetric& logged : compilation.metrics) {
    const std::vector<Weight> own = logged.metric->variables();
    variables.insert(variables.end(), own.begin(), own.end());
  }
  Tensors totals = variables;
  for (const Compilation::Mean& mean : compilation.means) {
    totals.push_back(mean.total);
    totals.push_back(Tensor(mean.weight).to(Device()));
  }
  sum_each(totals);
  auto next = totals.begin();
  for (const Weight& variable : variables) variable.assign(*next++);
  for (Compilation::Mean& mean : compilation.means) {
    mean.total = *next++;
    mean.weight = (next++)->item();
  }
}

/// Whether a loss or a metric is known to work on each sample by itself.
bool treats_samples_apart(const Object& objective, const Tensor& y_pred) {
  const std::optional<RegisteredClass> entry = find_class(typeid(objective));
  // The last axis, which most of them reduce, must not be the first.
  if (!entry || !entry->builtin || y_pred.rank() < 2) return false;
  const std::string& name = entry->names.front();
  if (name.ends_with("Wrapper") || name == "Circle") return false;
  const Config options = objective.get_config();
  const Config* axis = options.find("axis");
  if (axis == nullptr) return true;
  if (axis->is_null()) return false;
  const std::vector<Config> axes =
      axis->is_list() ? axis->as_list() : std::vector<Config>(1, *axis);
  const auto is_first = [&](const Config& one) { return one.as_integer() % y_pred.rank() == 0; };
  return !axes.empty() && std::none_of(axes.begin(), axes.end(), is_first);
}

}  // namespace

void run_step(const Model& model, Step step, const Batch& batch) {
  Job* job = working_job();
  if (job == nullptr) return (model.*step)(batch);
  const std::int64_t samples = count_samples(batch.x, "x");
  require_one_batch(*job, batch, samples);
  Shard shard = Shard::of(*job, samples);
  for (const Weight& weight : model.weights()) shard.weights.insert(impl(weight).id);
  if (job->rank() != 0) forget_totals(compilation_of(model, "a step"));
  const ShardScope scope(&shard);
  (model.*step)(slice_samples(batch, shard.first, shard.first + shard.rows));
  sum_totals(compilation_of(model, "a step"));
}

Tensor loss_of_batch(const Loss& loss, const Tensor& y_true, const Tensor& y_pred,
                     const Tensor& sample_weight) {
  if (active_shard() == nullptr ||
      (loss.reduction() != "none" && treats_samples_apart(loss, y_pred))) {
    return loss(y_true, y_pred, sample_weight);
  }
  const Tensors whole{gather_rows(y_true), gather_rows(y_pred), gather_rows(sample_weight)};
  const ShardScope alone(nullptr);
  return loss(whole[0], whole[1], whole[2]);
}

void count_batch(const Metric& metric, const Tensor& y_true, const Tensor& y_pred,
                 const Tensor& sample_weight) {
  if (active_shard() == nullptr || treats_samples_apart(metric, y_pred)) {
    return metric.update_state(y_true, y_pred, sample_weight);
  }
  const Tensors whole{gather_rows(y_true), gather_rows(y_pred), gather_rows(sample_weight)};
  const ShardScope alone(nullptr);
  metric.update_state(whole[0], whole[1], whole[2]);
  // Its variables need not be sums, so all take rank 0's.
  if (!is_chief()) set_to_zero(metric);
}

}  // namespace cornu::internal
