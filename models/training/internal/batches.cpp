#include <cornu/models/training/internal/batches.h>

#include <algorithm>
#include <string>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>

namespace cornu::internal {

namespace {

/// Applies `change` to each tensor of the batch, and to each mask.
template <class Change>
Batch map_tensors(Batch batch, const Change& change) {
  for (Tensor& array : batch.x) {
    const Tensor mask = array.mask();
    array = change(array);
    if (mask.defined() && mask.rank() > 0) array = array.with_mask(change(mask));
  }
  batch.y = change(batch.y);
  if (batch.sample_weight.defined()) batch.sample_weight = change(batch.sample_weight);
  return batch;
}

}  // namespace

Batch Batch::of(const Tensors& x, const Tensors& y, const Tensor& sample_weight,
                std::string_view prefix) {
  const std::int64_t samples = count_samples(x, text("{}x", prefix));
  const auto check_count = [&](const Tensors& arrays, std::string_view name) {
    const std::int64_t count = count_samples(arrays, text("{}{}", prefix, name));
    if (count == samples) return;
    fail<ShapeError>("{0}x and {0}{1} must have as many samples each, but have {2} and {3}.",
                     prefix, name, samples, count);
  };
  if (y.size() > 1) {
    fail("{}y must be one tensor, for the model's one output, but holds {}.", prefix, y.size());
  }
  check_count(y, "y");
  if (sample_weight.defined()) check_count(sample_weight, "sample_weight");
  if (samples == 0) fail("{}x must hold at least one sample, but holds none.", prefix);
  return {x, y.front(), sample_weight};
}

Batch Batch::slice(std::int64_t first, std::int64_t last) const {
  return {slice_samples(x, first, last), slice_samples(y, first, last),
          slice_samples(sample_weight, first, last)};
}

ArraySource::ArraySource(const Model& model, Batch samples, std::int64_t batch_size, bool shuffle)
    : samples_(std::move(samples)),
      batch_size_(std::min(batch_size, samples_.size())),
      shuffle_(shuffle) {
  prepare_for(model, samples_.x, batch_size_);
  if (batch_size_ < samples_.size()) {
    // Ids and labels are checked on the host. Were they left on a GPU, each step would wait for it.
    samples_ = map_tensors(samples_, [](const Tensor& array) {
      return is_floating(array.dtype()) ? array : array.to(Device());
    });
    samples_.y = samples_.y.to(Device());
  }
  // Otherwise `take` would copy all of a strided array for every batch.
  if (shuffle_) samples_ = map_tensors(samples_, contiguous);
}

void ArraySource::restart() {
  position_ = 0;
  const BackendScope on_host(host_backend());
  if (shuffle_) order_ = random::shuffle(arange(0, samples_.size(), 1, DType::int64));
}

std::optional<Batch> ArraySource::next() {
  if (position_ == samples_.size()) return std::nullopt;
  const std::int64_t first = position_;
  position_ = std::min(first + batch_size_, samples_.size());
  if (!shuffle_) return samples_.slice(first, position_);
  const Tensor chosen = order_[Slice{first, position_}];
  return map_tensors(samples_, [&](const Tensor& array) { return take(array, chosen, 0); });
}

std::optional<std::int64_t> ArraySource::steps() const {
  return (samples_.size() + batch_size_ - 1) / batch_size_;
}

void ArraySource::check_shapes(const Model& model, const Loss& loss) const {
  for (const std::int64_t rows : {batch_size_, samples_.size() % batch_size_}) {
    if (rows == 0) continue;
    const Tensor output = model(placeholders_for(samples_.x, rows), {.training = false});
    const Batch batch = samples_.slice(0, rows);
    const Tensor& weights = batch.sample_weight;
    const BackendScope on_host(host_backend());
    loss(zeros(batch.y.shape(), batch.y.dtype()), ones(output.shape(), output.dtype()),
         weights.defined() ? ones(weights.shape()) : weights);
  }
}

}  // namespace cornu::internal
