#include <algorithm>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/models/model.h>
#include <cornu/models/training/internal/inputs.h>

namespace cornu {

using internal::fail;

namespace {

/// A tensor with nothing attached, on storage that nothing else uses. An output may well be an
/// input or a layer's state under another name; only then is it copied.
Tensor sole_owner(Tensor& output) {
  Tensor plain = internal::untracked_view(output, internal::impl(output).layout);
  output = Tensor();
  const bool alone = internal::impl(plain).storage.use_count() == 1;
  return alone && plain.is_contiguous() ? plain : plain.clone();
}

/// Room for what `outputs`, of one batch, come to over all the samples.
Tensors allocate_like(const Tensors& outputs, std::int64_t samples, const Model& model) {
  Tensors results;
  for (const Tensor& output : outputs) {
    if (output.rank() == 0) {
      fail<ShapeError>(
          "predict needs outputs with a batch axis, but the model \"{}\" gives a "
          "scalar. Call the model instead.",
          model.name());
    }
    results.push_back(internal::uninitialized(output.shape().with(0, samples), output.dtype(),
                                              internal::host_backend()));
  }
  return results;
}

void store(const Tensor& output, const Tensor& destination, const Model& model) {
  if (output.shape() != destination.shape()) {
    fail<ShapeError>(
        "predict needs one row of output for each sample, {} for this batch, but the model \"{}\" "
        "gives {}. Call the model instead.",
        destination.shape(), model.name(), output.shape());
  }
  destination.assign(internal::untracked_view(output, internal::impl(output).layout));
}

}  // namespace

Tensors Model::predict_outputs(const Tensors& x, const PredictOptions& options) const {
  internal::check_positive(options.batch_size, "batch_size");
  const std::int64_t samples = internal::count_samples(x, "x");
  internal::prepare_for(*this, x, options.batch_size);
  const CallOptions inference{.training = false};

  if (samples == 0) {
    const std::int64_t rows = std::max<std::int64_t>(input_tensors().front().shape().front(), 1);
    return allocate_like(outputs(internal::placeholders_for(x, rows), inference), 0, *this);
  }
  if (samples <= options.batch_size) {
    Tensors results = outputs(x, inference);
    for (Tensor& result : results) result = sole_owner(result).to(Device());
    return results;
  }
  Tensors results;
  for (std::int64_t first = 0; first < samples; first += options.batch_size) {
    const std::int64_t last = std::min(first + options.batch_size, samples);
    const Tensors batch = outputs(internal::slice_samples(x, first, last), inference);
    if (first == 0) results = allocate_like(batch, samples, *this);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      store(batch[i], results[i][Slice{first, last}], *this);
    }
  }
  return results;
}

Tensor Model::predict(const Tensors& x, const PredictOptions& options) const {
  Tensors results = predict_outputs(x, options);
  if (results.size() != 1) {
    fail("{} has {} outputs, but predict returns one. Use predict_outputs.", label(),
         results.size());
  }
  return std::move(results.front());
}

}  // namespace cornu
