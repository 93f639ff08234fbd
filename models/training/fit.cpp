#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include <cornu/framework/internal/log.h>
#include <cornu/models/model.h>
#include <cornu/models/training/internal/progress.h>
#include <cornu/models/training/internal/trainer.h>

namespace cornu {

using internal::ArraySource;
using internal::Batch;
using internal::fail;
using internal::Trainer;

namespace {

internal::Observers observers_for(int verbose, std::optional<std::int64_t> epochs) {
  if (verbose < 0 || verbose > 2) fail("verbose must be 0, 1 or 2, but is {}.", verbose);
  internal::Observers observers;
  if (verbose == 0) return observers;
  internal::Console console = internal::Console::standard_error();
  if (verbose == 2) console.is_terminal = false;
  observers.push_back(std::make_unique<internal::Progress>(std::move(console), epochs));
  return observers;
}

void check_fit_options(const FitOptions& options) {
  internal::check_positive(options.batch_size, "batch_size");
  internal::check_positive(options.validation_batch_size.value_or(1), "validation_batch_size");
  internal::check_positive(options.validation_freq, "validation_freq");
  if (options.epochs < 0) fail("epochs must be at least 0, but is {}.", options.epochs);
  if (options.initial_epoch < 0) {
    fail("initial_epoch must be at least 0, but is {}.", options.initial_epoch);
  }
  if (!(options.validation_split >= 0 && options.validation_split < 1)) {
    fail("validation_split must be at least 0 and less than 1, but is {}.",
         options.validation_split);
  }
}

/// The samples to validate on, if any. Those that a split takes are removed from `training`.
std::optional<Batch> take_validation(Batch& training, const FitOptions& options) {
  const ValidationData& given = options.validation_data;
  if (!given.x.empty() || !given.y.empty() || given.sample_weight.defined()) {
    if (options.validation_split > 0) {
      internal::log_at(LogLevel::warning, "validation_data takes the place of validation_split.");
    }
    return Batch::of(given.x, given.y, given.sample_weight, "validation_data.");
  }
  if (options.validation_split == 0) return std::nullopt;
  const std::int64_t samples = training.size();
  const auto cut = static_cast<std::int64_t>(
      std::floor(static_cast<double>(samples) * (1 - options.validation_split)));
  if (cut == 0 || cut == samples) {
    fail(
        "A validation_split of {} leaves none of the {} samples to {} on. Change it, or give more "
        "samples.",
        options.validation_split, samples, cut == 0 ? "train" : "validate");
  }
  Batch validation = training.slice(cut, samples);
  training = training.slice(0, cut);
  return validation;
}

}  // namespace

History Model::fit(const Tensors& x, const Tensors& y, const FitOptions& options) const {
  Trainer trainer(*this, Trainer::Mode::train, "fit");
  Trainer validator(*this, Trainer::Mode::test, "fit");
  check_fit_options(options);
  const internal::Observers observers = observers_for(options.verbose, options.epochs);

  Batch samples = Batch::of(x, y, options.sample_weight);
  const std::optional<Batch> held_out = take_validation(samples, options);
  ArraySource training(*this, samples, options.batch_size, options.shuffle);
  training.check_shapes(*this, trainer.loss());
  std::optional<ArraySource> validation;
  if (held_out) {
    try {
      const std::int64_t batch_size = options.validation_batch_size.value_or(options.batch_size);
      validation.emplace(*this, *held_out, batch_size, false).check_shapes(*this, trainer.loss());
    } catch (Error& error) {
      error.add_context("The validation data");
      throw;
    }
  }

  History history;
  bool diverged = false;
  for (std::int64_t epoch = options.initial_epoch; epoch < options.epochs; ++epoch) {
    for (const auto& observer : observers) observer->on_epoch_begin(epoch, training.steps());
    Logs logs = trainer.run(training, observers);
    if (validation && (epoch + 1) % options.validation_freq == 0) {
      for (const auto& [name, value] : validator.run(*validation)) logs.set("val_" + name, value);
    }
    history.append(epoch, logs);
    for (const auto& observer : observers) observer->on_epoch_end(epoch, logs);
    if (!std::isfinite(logs["loss"]) && !std::exchange(diverged, true)) {
      internal::log_at(LogLevel::warning,
                       "The loss of \"{}\" is {} in epoch {}. Look for NaN in the data, or lower "
                       "the learning rate.",
                       name(), logs["loss"], epoch + 1);
    }
  }
  return history;
}

Logs Model::evaluate(const Tensors& x, const Tensors& y, const EvaluateOptions& options) const {
  Trainer tester(*this, Trainer::Mode::test, "evaluate");
  internal::check_positive(options.batch_size, "batch_size");
  const internal::Observers observers = observers_for(options.verbose, std::nullopt);
  ArraySource source(*this, Batch::of(x, y, options.sample_weight), options.batch_size, false);

  for (const auto& observer : observers) observer->on_epoch_begin(0, source.steps());
  Logs logs = tester.run(source, observers);
  for (const auto& observer : observers) observer->on_epoch_end(0, logs);
  return logs;
}

Logs Model::train_on_batch(const Tensors& x, const Tensors& y, const Tensor& sample_weight) const {
  Trainer trainer(*this, Trainer::Mode::train, "train_on_batch");
  const Batch batch = Batch::of(x, y, sample_weight);
  ArraySource source(*this, batch, batch.size(), false);
  return trainer.run(source);
}

}  // namespace cornu
