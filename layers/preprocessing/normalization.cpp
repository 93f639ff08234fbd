#include <cornu/layers/preprocessing/normalization.h>

#include <algorithm>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/tensor_config.h>
#include <cornu/layers/preprocessing/internal/encoding.h>

namespace cornu {

using namespace internal;

namespace {

constexpr double kLeastDeviation = 1e-7;

/// Keras keeps these as plain numbers in lists.
void describe_statistic(Fields& fields, std::string_view key, Tensor& values) {
  Config listed = values.defined() ? tensor_to_config(values) : Config();
  if (listed.is_map()) listed = Config(listed.at("config").at("value"));
  fields.option(key, listed);
  if (fields.loading() && !listed.is_null()) values = tensor_from_config(listed);
}

/// The count, the mean and the sum of squared deviations of what has been seen, in float64.
struct Moments {
  Tensor count, mean, squares;

  void add(const Tensor& batch, const Shape& axes) {
    Tensor kept = batch.mask().defined() ? batch.mask().to(Device()) : ones({}, DType::bool_);
    while (kept.rank() < batch.rank()) kept = expand_dims(kept, -1);
    const Tensor values = where(kept, cast(batch.to(Device()), DType::float64), 0);
    const Tensor n = sum(broadcast_to(cast(kept, DType::float64), batch.shape()), axes, true);
    const Tensor centre = sum(values, axes, true) / maximum(n, 1);
    const Tensor spread = sum(where(kept, square(values - centre), 0), axes, true);
    if (!count.defined()) count = mean = squares = zeros_like(n);
    const Tensor share = n / maximum(count + n, 1), shift = centre - mean;
    squares = squares + spread + square(shift) * count * share;
    mean = mean + shift * share;
    count = count + n;
  }
};

}  // namespace

Normalization::Normalization(const NormalizationOptions& options)
    : LayerOf(LayerOptions::from(options)),
      axis_(options.axis),
      given_mean_(options.mean.defined() ? options.mean.clone() : Tensor()),
      given_variance_(options.variance.defined() ? options.variance.clone() : Tensor()),
      invert_(options.invert) {
  check_options();
}

void Normalization::describe(Fields& fields) {
  Config axes = ConfigCodec<std::vector<std::int64_t>>::write(axis_);
  fields.option("axis", axes);
  axis_ = axes.is_null() ? IntegerList() : IntegerList(integers_in(axes));
  fields.option("invert", invert_);
  describe_statistic(fields, "mean", given_mean_);
  describe_statistic(fields, "variance", given_variance_);
  if (given_mean_.defined() != given_variance_.defined()) {
    fail("mean and variance must be given together, but only one is.");
  }
  if (!given_mean_.defined()) return;
  // Early releases of Keras 3 take statistics that were computed with keepdims.
  for (Tensor* values : {&given_mean_, &given_variance_}) {
    while (values->rank() > std::ssize(axis_) && values->shape().front() == 1)
      *values = squeeze(*values, 0);
  }
  if (given_mean_.shape() != given_variance_.shape() || given_mean_.rank() > std::ssize(axis_)) {
    fail<ShapeError>(
        "mean and variance must have one shape, with no more than the {} axes that axis names, but "
        "have {} and {}.",
        axis_.size(), given_mean_.shape(), given_variance_.shape());
  }
  if (any(given_variance_ < 0).item<bool>()) fail("variance must not be negative.");
}

void Normalization::configured() { moved(); }

void Normalization::moved() const {
  if (!given_mean_.defined()) return;
  const DType dtype = compute_dtype() == DType::float64 ? DType::float64 : DType::float32;
  *placed_ = {cast(given_mean_, dtype).to(device()), cast(given_variance_, dtype).to(device())};
}

Shape Normalization::kept_axes(const Shape& input) const {
  const Shape chosen = Axes(axis_).resolve(input);
  std::vector<std::int64_t> sorted(chosen.begin(), chosen.end());
  std::sort(sorted.begin(), sorted.end());
  return sorted;
}

/// The shape in which the statistics are broadcast over `input`. They align with the last of the
/// kept axes.
Shape Normalization::statistics_shape(const Shape& input) const {
  const Shape kept = kept_axes(input), own = mean().shape();
  Shape shape = std::vector<int>(input.rank(), 1);
  for (int i = -own.rank(); i < 0; ++i) {
    const auto axis = static_cast<int>(kept[i]);
    if (own[i] != input[axis] && own[i] != 1) {
      fail<ShapeError>("its statistics have the shape {}, which axis {} of {} does not fit.", own,
                       axis, input);
    }
    shape[axis] = own[i];
  }
  return shape;
}

void Normalization::build(const Shape& input) const {
  if (given_mean_.defined()) return;
  Shape shape;
  for (const std::int64_t axis : kept_axes(input)) shape.push_back(input[static_cast<int>(axis)]);
  add_weight(mean_, "mean", shape, {.initializer = "zeros", .trainable = false, .autocast = false});
  add_weight(variance_, "variance", shape,
             {.initializer = "ones", .trainable = false, .autocast = false});
  // Keras keeps this in its files, and uses it no more.
  add_weight(count_, "count", {},
             {.initializer = "zeros", .dtype = DType::int64, .trainable = false});
}

void Normalization::adapt(const AdaptData& data) const {
  in_name_of(*this, [&] {
    if (given_mean_.defined()) fail<StateError>("it was given its statistics, so it cannot adapt.");
    Moments moments;
    data.for_each([&](const Tensor& batch) {
      const Shape kept = kept_axes(batch.shape());
      if (kept.rank() > 0 && kept.front() == 0) {
        fail<ShapeError>(
            "adapt would give each sample of {} statistics of its own. Add an axis of features, or "
            "set axis to {{}}.",
            batch.shape());
      }
      Shape sizes = batch.shape(), reduced, own;
      for (int axis = 0; axis < batch.rank(); ++axis) {
        if (std::find(kept.begin(), kept.end(), axis) != kept.end()) {
          own.push_back(sizes[axis]);
        } else {
          reduced.push_back(axis);
          sizes[axis] = kAnySize;
        }
      }
      LayerAccess::build(*this, {sizes});
      if (own != mean_.shape()) {
        fail<ShapeError>("its statistics have the shape {}, but adapt got data of shape {}.",
                         mean_.shape(), batch.shape());
      }
      const BackendScope on_host(host_backend());
      // In pieces, so that a mapped file need not fit in memory.
      const std::int64_t samples = batch.rank() > 0 ? batch.shape().front() : 0;
      const std::int64_t step = 1 + (samples << 20) / std::max<std::int64_t>(batch.size(), 1);
      for (std::int64_t first = 0; first < samples; first += step) {
        const Slice rows{first, first + step};
        const Tensor mask = batch.mask();
        moments.add(batch[rows].with_mask(mask.defined() ? mask[rows] : mask), reduced);
      }
    });
    if (!moments.count.defined()) fail("adapt needs samples, but got none.");
    const Tensor variance = moments.squares / maximum(moments.count, 1);
    if (!all(isfinite(variance)).item<bool>()) fail("adapt found NaN or infinity in its data.");
    mean_.assign(reshape(moments.mean, mean_.shape()));
    variance_.assign(reshape(variance, mean_.shape()));
  });
}

Tensor Normalization::call(const Tensor& x) const {
  const Shape shape = statistics_shape(x.shape());
  const Tensors statistics = given_mean_.defined() ? *placed_ : Tensors{mean_, variance_};
  const Tensor centre = reshape(widened(statistics[0]), shape);
  const Tensor deviation = reshape(maximum(sqrt(widened(statistics[1])), kLeastDeviation), shape);
  const Tensor values = cast(x, centre.dtype());
  return cast(invert_ ? centre + values * deviation : (values - centre) / deviation,
              compute_dtype());
}

bool Normalization::works_step_by_step(int rank) const {
  return std::none_of(axis_.begin(), axis_.end(),
                      [&](std::int64_t axis) { return axis == 1 || axis == 1 - rank; });
}

}  // namespace cornu
