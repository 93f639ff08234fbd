#include <cornu/layers/noise/noise.h>

#include <cmath>
#include <limits>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_rules.h>
#include <cornu/layers/internal/layer_state.h>

namespace cornu {

namespace {
constexpr char kBelowOne[] = "at least 0 and less than 1";
}

namespace detail {

Noise::Noise(double amount, std::optional<std::int64_t> seed, const LayerOptions& options)
    : Layer(options), amount_(amount), seed_(seed) {}

void Noise::describe_amount(Fields& fields, const char* key, double limit, const char* rule) {
  fields.required(key, amount_);
  fields.check(amount_ >= 0.0 && amount_ < limit, key, rule, amount_);
  fields.option("seed", seed_);
}

void Noise::configured() { draws_ = SeedGenerator(seed_); }

Tensor Noise::call(const Tensor& x) const {
  return training() && amount_ > 0.0 ? disturb(cast(x, compute_dtype())) : x;
}

SpatialDropout::SpatialDropout(int spatial_rank, double rate, const SpatialDropoutOptions& options)
    : Noise(rate, options.seed, LayerOptions::from(options)),
      spatial_rank_(spatial_rank),
      data_format_(options.data_format) {}

// Keras 3 refuses a config of these layers that holds `trainable`, though Keras 2 writes one.
void SpatialDropout::describe_family(Fields& fields) {
  if (fields.loading()) return internal::LayerAccess::describe_common(*this, fields);
  internal::LayerState& state = internal::LayerAccess::state(*this);
  internal::describe_name(*this, fields);
  fields.unsaved("trainable", state.trainable);
  fields.option("dtype", state.dtype);
}

void SpatialDropout::describe(Fields& fields) {
  describe_amount(fields, "rate", std::nextafter(1.0, 2.0), "between 0 and 1");
  fields.harmless("noise_shape");
  if (spatial_rank_ == 1) return;
  internal::describe_channel_order(fields, data_format_);
}

void SpatialDropout::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  if (inputs.front().rank() == spatial_rank_ + 2) return;
  internal::fail<ShapeError>(
      "{} needs an input of rank {}, with a batch and a channel axis, but got {}.\n"
      "Use Dropout with a noise_shape for any other.",
      label(), spatial_rank_ + 2, inputs.front().shape());
}

Tensor SpatialDropout::disturb(const Tensor& x) const {
  Shape shape = x.shape().with(0, kAnySize);
  const int first = data_format_ == "channels_first" ? 2 : 1;
  for (int axis = first; axis < first + spatial_rank_; ++axis) shape[axis] = 1;
  return random::dropout(x, amount(), {.noise_shape = shape, .seed = draws()});
}

}  // namespace detail

GaussianNoise::GaussianNoise(double stddev, const NoiseOptions& options)
    : LayerOf(stddev, options.seed, LayerOptions::from(options)) {
  check_options();
}

// Keras 3 stops at 1, but older files go beyond.
void GaussianNoise::describe(Fields& fields) {
  describe_amount(fields, "stddev", std::numeric_limits<double>::infinity(),
                  "finite and at least 0");
}

Tensor GaussianNoise::disturb(const Tensor& x) const {
  return x + random::normal(x.shape(), {.stddev = amount(), .dtype = x.dtype(), .seed = draws()});
}

GaussianDropout::GaussianDropout(double rate, const NoiseOptions& options)
    : LayerOf(rate, options.seed, LayerOptions::from(options)) {
  check_options();
}

void GaussianDropout::describe(Fields& fields) { describe_amount(fields, "rate", 1.0, kBelowOne); }

Tensor GaussianDropout::disturb(const Tensor& x) const {
  const double stddev = std::sqrt(amount() / (1.0 - amount()));
  return x * random::normal(x.shape(),
                            {.mean = 1.0, .stddev = stddev, .dtype = x.dtype(), .seed = draws()});
}

AlphaDropout::AlphaDropout(double rate, const AlphaDropoutOptions& options)
    : LayerOf(rate, options.seed, LayerOptions::from(options)), noise_shape_(options.noise_shape) {
  check_options();
}

void AlphaDropout::describe(Fields& fields) {
  describe_amount(fields, "rate", 1.0, kBelowOne);
  fields.option("noise_shape", noise_shape_);
  for (const std::int64_t size : noise_shape_.value_or(Shape())) {
    fields.check(size > 0 || size == kAnySize, "each size in noise_shape",
                 "at least 1, or kAnySize", size);
  }
}

Tensor AlphaDropout::disturb(const Tensor& x) const {
  // What selu tends to on the left.
  constexpr double kSaturation = -1.7580993408473766;
  const double rate = amount();
  const double scale = 1.0 / std::sqrt((1.0 - rate) * (1.0 + rate * kSaturation * kSaturation));
  const Tensor kept =
      random::dropout(ones_like(x), rate, {.noise_shape = noise_shape_, .seed = draws()});
  return (where(kept, x, kSaturation) - kSaturation * rate) * scale;
}

SpatialDropout1D::SpatialDropout1D(double rate, const NoiseOptions& options)
    : LayerOf(1, rate,
              {.seed = options.seed,
               .name = options.name,
               .trainable = options.trainable,
               .dtype = options.dtype}) {
  check_options();
}

SpatialDropout2D::SpatialDropout2D(double rate, const SpatialDropoutOptions& options)
    : LayerOf(2, rate, options) {
  check_options();
}

SpatialDropout3D::SpatialDropout3D(double rate, const SpatialDropoutOptions& options)
    : LayerOf(3, rate, options) {
  check_options();
}

}  // namespace cornu
