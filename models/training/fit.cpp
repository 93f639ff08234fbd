#include <cmath>
#include <optional>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/thread_context.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/data/internal/source.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/training/internal/class_weight.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/models/training/internal/fit_loop.h>
#include <cornu/models/training/internal/preflight.h>
#include <cornu/models/training/internal/ranks.h>

namespace cornu {

using namespace internal;

namespace {

void check_fit_options(const FitOptions& options) {
  check_positive(options.validation_batch_size.value_or(1), "validation_batch_size");
  check_positive(options.validation_steps.value_or(1), "validation_steps");
  check_positive(options.validation_freq.every().value_or(1), "validation_freq");
  for (const std::int64_t epoch : options.validation_freq.epochs()) {
    check_positive(epoch, "Each epoch of validation_freq");
  }
  if (options.epochs < 0) fail("epochs must be at least 0, but is {}.", options.epochs);
  if (options.initial_epoch < 0) {
    fail("initial_epoch must be at least 0, but is {}.", options.initial_epoch);
  }
  if (!(options.validation_split >= 0 && options.validation_split < 1)) {
    fail("validation_split must be at least 0 and less than 1, but is {}.",
         options.validation_split);
  }
  check_class_weight(options.class_weight);
}

FeedOptions training_feed(const FitOptions& options) {
  return {.batch_size = options.batch_size,
          .steps = options.steps_per_epoch,
          .steps_name = "steps_per_epoch",
          .training = true,
          .shuffle = options.shuffle,
          .first_pass = options.initial_epoch};
}

FeedOptions validation_feed(const FitOptions& options, bool has_own_batches = false) {
  const bool inherits = !options.validation_batch_size && !has_own_batches;
  return {.batch_size = inherits ? options.batch_size : options.validation_batch_size,
          .steps = options.validation_steps,
          .batch_size_name = "validation_batch_size",
          .steps_name = "validation_steps"};
}

std::optional<Feed> given_validation(const FitOptions& options) {
  const Batch& samples = options.validation_data.samples();
  const Dataset& dataset = options.validation_data.dataset();
  if (!dataset.defined() && samples.x.empty() && samples.y.empty()) return std::nullopt;
  if (options.validation_split > 0) {
    log_at(LogLevel::warning, "validation_data takes the place of validation_split.");
  }
  if (dataset.defined()) {
    return Feed(repeatable(dataset), validation_feed(options, dataset.is_batched()));
  }
  return Feed(checked_batch(samples, "validation_data."), validation_feed(options));
}

/// Removes from `training` the samples that `validation_split` takes, and returns them.
Batch split_off(Batch& training, double share) {
  const std::int64_t samples = count_samples(training.x, "x");
  const auto cut =
      static_cast<std::int64_t>(std::floor(static_cast<double>(samples) * (1 - share)));
  if (cut == 0 || cut == samples) {
    fail(
        "A validation_split of {} leaves none of the {} samples to {} on. Change it, or give more "
        "samples.",
        share, samples, cut == 0 ? "train" : "validate");
  }
  Batch validation = slice_samples(training, cut, samples);
  training = slice_samples(training, 0, cut);
  return validation;
}

void refuse_weights_beside_a_dataset(const Tensors& sample_weight) {
  if (sample_weight.empty()) return;
  fail("sample_weight is for tensors. A Dataset holds the weights in its batches.");
}

Logs evaluate_feed(const Model& model, Feed feed, const EvaluateOptions& options) {
  const std::unique_ptr<Progress> progress = progress_for(options.verbose, std::nullopt);
  const CallbackList callbacks(options.callbacks,
                               {&model, {1, feed.steps(), options.verbose}, progress.get()});
  const BackendScope beside_model(LayerAccess::backend(model));
  return on_all_ranks([&] {
    if (working_job() != nullptr) agree_on_model(model, feed.preview().x, feed.batch_size());
    if (has_default_steps(model)) check_ahead(model, feed.preview(), feed.batch_size());
    return run_tests(model, feed, callbacks, progress.get());
  });
}

void request(const Model& model, StopRequest what) {
  Compilation* compilation = ModelAccess::state(model).compilation.get();
  if (compilation == nullptr) return;
  // A stop is not undone by a pause.
  StopRequest none = StopRequest::none;
  if (!compilation->stop_request.compare_exchange_strong(none, what) && what == StopRequest::stop) {
    compilation->stop_request = what;
  }
}

}  // namespace

History Model::fit(const Tensors& x, const Tensors& y, const FitOptions& options) const {
  const ContextScope threads(capped_context(max_threads()));
  compilation_of(*this, "fit");
  check_fit_options(options);
  check_positive(options.batch_size.value_or(1), "batch_size");
  Batch samples = checked_batch({x, y, options.sample_weight});
  std::optional<Feed> validation = given_validation(options);
  if (!validation && options.validation_split > 0) {
    validation.emplace(split_off(samples, options.validation_split), validation_feed(options));
  }
  Feed training(std::move(samples), training_feed(options));
  return on_all_ranks(
      [&] { return FitLoop(*this, options, std::move(training), std::move(validation)).run(); });
}

History Model::fit(const Dataset& dataset, const FitOptions& options) const {
  const ContextScope threads(capped_context(max_threads()));
  compilation_of(*this, "fit");
  check_fit_options(options);
  refuse_weights_beside_a_dataset(options.sample_weight);
  Feed training(repeatable(dataset), training_feed(options));
  std::optional<Feed> validation = given_validation(options);
  if (!validation && options.validation_split > 0) {
    fail("validation_split is for tensors. Cut a Dataset with take and skip, for validation_data.");
  }
  return on_all_ranks(
      [&] { return FitLoop(*this, options, std::move(training), std::move(validation)).run(); });
}

Logs Model::evaluate(const Tensors& x, const Tensors& y, const EvaluateOptions& options) const {
  const ContextScope threads(capped_context(max_threads()));
  compilation_of(*this, "evaluate");
  Feed feed(checked_batch({x, y, options.sample_weight}), {options.batch_size, options.steps});
  return evaluate_feed(*this, std::move(feed), options);
}

Logs Model::evaluate(const Dataset& dataset, const EvaluateOptions& options) const {
  const ContextScope threads(capped_context(max_threads()));
  compilation_of(*this, "evaluate");
  refuse_weights_beside_a_dataset(options.sample_weight);
  return evaluate_feed(*this, Feed(dataset, {options.batch_size, options.steps}), options);
}

void Model::stop_training() const { request(*this, StopRequest::stop); }

void Model::pause_training() const { request(*this, StopRequest::pause); }

}  // namespace cornu
