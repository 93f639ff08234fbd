#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/internal/thread_context.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/models/callbacks/internal/callback_list.h>
#include <cornu/models/training/internal/feed.h>

namespace cornu {

using internal::fail;
using internal::Feed;

namespace {

void require_batch_axis(const Tensor& output, const Model& model) {
  if (output.rank() > 0) return;
  fail<ShapeError>(
      "predict needs outputs with a batch axis, but the model \"{}\" gives a scalar. Call the "
      "model "
      "instead.",
      model.name());
}

void require_shape(const Tensor& output, const Shape& wanted, const Model& model) {
  if (output.shape() == wanted) return;
  fail<ShapeError>(
      "predict needs one row of output for each sample, {} for this batch, but the model \"{}\" "
      "gives {}. Call the model instead.",
      wanted, model.name(), output.shape());
}

/// Room for what `outputs`, of one batch, come to over all the samples.
Tensors allocate_like(const Tensors& outputs, std::int64_t samples, const Model& model) {
  Tensors results;
  for (const Tensor& output : outputs) {
    require_batch_axis(output, model);
    results.push_back(internal::uninitialized(output.shape().with(0, samples), output.dtype(),
                                              internal::host_backend()));
  }
  results.set_names(outputs.names());
  return results;
}

void store(const Tensor& output, const Tensor& destination, const Model& model) {
  require_shape(output, destination.shape(), model);
  destination.assign(internal::untracked_view(output, internal::impl(output).layout));
}

/// Hands `keep` the number of samples in each batch, and its outputs.
template <class Keep>
void run_batches(const Model& model, Feed& feed, const PredictOptions& options, const Keep& keep) {
  const internal::CallbackList callbacks(options.callbacks, {&model, {1, feed.steps()}});
  callbacks.notify(&Callback::on_predict_begin);
  std::size_t count = 0;
  for (std::int64_t step = 0; const std::optional<Batch> batch = feed.next(step); ++step) {
    callbacks.notify(&Callback::on_predict_batch_begin, step);
    const Tensors outputs = model.predict_on_batch(batch->x);
    if (step == 0) count = outputs.size();
    if (outputs.size() != count) {
      fail(
          "predict needs as many outputs from each batch, but the model \"{}\" gives {} and then "
          "{}.",
          model.name(), count, outputs.size());
    }
    keep(batch->x.front().shape().front(), outputs);
    callbacks.notify(&Callback::on_predict_batch_end, step, outputs);
  }
  callbacks.notify(&Callback::on_predict_end);
}

Tensor only_output(Tensors results, const Model& model) {
  if (results.size() != 1) {
    fail("The model \"{}\" has {} outputs, but predict returns one. Use predict_outputs.",
         model.name(), results.size());
  }
  return std::move(results.front());
}

}  // namespace

Tensors Model::predict_outputs(const Tensors& x, const PredictOptions& options) const {
  const internal::ContextScope threads(internal::capped_context(max_threads()));
  const std::int64_t batch_size = options.batch_size.value_or(internal::kDefaultBatchSize);
  internal::check_positive(batch_size, "batch_size");
  const std::int64_t samples = internal::count_samples(x, "x");
  if (samples == 0) {
    const Tensor input = internal::declared_input(*this, x, 0);
    const std::int64_t rows =
        input.defined() ? std::max<std::int64_t>(input.shape().front(), 1) : 1;
    return allocate_like(predict_step(internal::placeholders_for(x, rows)), 0, *this);
  }
  if (samples <= batch_size && !options.steps && options.callbacks.empty()) {
    return predict_on_batch(x);
  }
  Feed feed(Batch{x}, {options.batch_size, options.steps});
  const std::int64_t wanted = std::min(samples, feed.steps().value_or(0) * feed.batch_size());
  Tensors results;
  std::int64_t done = 0;
  run_batches(*this, feed, options, [&](std::int64_t rows, const Tensors& batch) {
    if (done == 0) results = allocate_like(batch, wanted, *this);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      store(batch[i], results[i][Slice{done, done + rows}], *this);
    }
    done += rows;
  });
  return results;
}

Tensors Model::predict_outputs(const Dataset& dataset, const PredictOptions& options) const {
  const internal::ContextScope threads(internal::capped_context(max_threads()));
  Feed feed(dataset, {options.batch_size, options.steps});
  std::vector<Tensors> batches;
  run_batches(*this, feed, options, [&](std::int64_t rows, const Tensors& batch) {
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Tensor& output = batch[i];
      require_batch_axis(output, *this);
      require_shape(output, output.shape().with(0, rows), *this);
      const Tensor& first = batches.empty() ? output : batches.front()[i];
      if (first.shape().without(0) == output.shape().without(0)) continue;
      fail<ShapeError>(
          "predict cannot join outputs of the shapes {} and {}. For sequences of different "
          "lengths, call predict_on_batch on each batch.",
          first.shape(), output.shape());
    }
    batches.push_back(batch);  // They are on the host, and share their memory with nothing.
  });
  const internal::BackendScope on_host(internal::host_backend());
  Tensors results = batches.front();
  for (std::size_t i = 0; i < results.size(); ++i) {
    Tensors pieces;
    for (const Tensors& batch : batches) pieces.push_back(batch[i]);
    results[i] = concatenate(pieces, 0);
  }
  return results;
}

Tensor Model::predict(const Tensors& x, const PredictOptions& options) const {
  return only_output(predict_outputs(x, options), *this);
}

Tensor Model::predict(const Dataset& dataset, const PredictOptions& options) const {
  return only_output(predict_outputs(dataset, options), *this);
}

}  // namespace cornu
