#include <cornu/models/training/internal/trainer.h>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/internal/model_state.h>

namespace cornu::internal {

Trainer::Trainer(const Model& model, Mode mode, std::string_view verb)
    : model_(model), mode_(mode), compilation_(ModelAccess::state(model).compilation) {
  if (!compilation_) {
    fail<StateError>(
        "The model \"{}\" must be compiled before {}, as in "
        "model.compile({{.optimizer = \"adam\", .loss = \"mse\"}}).",
        model.name(), verb);
  }
  const CompileOptions& options = compilation_->options;
  if (!options.loss.has_value() || (mode == Mode::train && !options.optimizer.has_value())) {
    fail<StateError>("The model \"{}\" was compiled with no {}, which {} needs.", model.name(),
                     options.loss.has_value() ? "optimizer" : "loss", verb);
  }
}

Logs Trainer::run(BatchSource& source, const Observers& observers) {
  const BackendScope beside_model(LayerAccess::backend(model_));
  std::vector<Weight> weights;
  if (mode_ == Mode::train) {
    weights = model_.trainable_weights();
    if (weights.empty()) {
      log_at(LogLevel::warning, "The model \"{}\" has no trainable weights.", model_.name());
    }
  }
  const std::function<Logs()> running_logs = [this] { return logs(); };
  reset();
  source.restart();
  std::int64_t steps_done = 0;
  while (const std::optional<Batch> batch = source.next()) {
    if (mode_ == Mode::train) {
      train_step(*batch, weights);
    } else {
      test_step(*batch);
    }
    ++steps_done;
    for (const auto& observer : observers) observer->on_batch_end(steps_done, running_logs);
  }
  return logs();
}

void Trainer::train_step(const Batch& batch, const std::vector<Weight>& weights) {
  Tensor y_pred;
  const auto [loss, gradients] = value_and_grad(
      [&] {
        y_pred = model_(batch.x, {.training = true});
        return weighted_loss(batch, y_pred);
      },
      weights);
  // First, so that targets which a metric refuses leave the weights as they were.
  count(batch, y_pred, loss);
  compilation_->options.optimizer->apply(gradients, weights);
}

void Trainer::test_step(const Batch& batch) {
  const Tensor y_pred = model_(batch.x, {.training = false});
  count(batch, y_pred, weighted_loss(batch, y_pred));
}

Tensor Trainer::weighted_loss(const Batch& batch, const Tensor& y_pred) const {
  Tensor value = loss()(batch.y, y_pred, batch.sample_weight);
  for (const double weight : compilation_->options.loss_weights) value *= weight;
  return value;
}

void Trainer::count(const Batch& batch, const Tensor& y_pred, const Tensor& loss) {
  for (const Compilation::LoggedMetric& logged : compilation_->metrics) {
    logged.metric->update_state(batch.y, y_pred, logged.weighted ? batch.sample_weight : Tensor());
  }
  const Tensor share = cast(loss.rank() == 0 ? loss : mean(loss), DType::float64) * batch.size();
  loss_total_ = samples_ == 0 ? share : loss_total_ + share;
  samples_ += batch.size();
}

void Trainer::reset() {
  for (const Compilation::LoggedMetric& logged : compilation_->metrics) {
    logged.metric->reset_state();
  }
  samples_ = 0;
}

Logs Trainer::logs() const {
  Logs logs;
  logs.set("loss", samples_ == 0 ? 0 : loss_total_.item() / static_cast<double>(samples_));
  for (const Compilation::LoggedMetric& logged : compilation_->metrics) {
    logs.set(logged.name, logged.metric->result().item());
  }
  return logs;
}

}  // namespace cornu::internal
