#include <cornu/framework/random.h>

#include <bit>
#include <cmath>
#include <optional>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/ops.h>

namespace cornu::random {

using namespace internal;

namespace {

class DrawOp : public Op {
 public:
  DrawOp(Distribution kind, RandomKey key) : kind_(kind), key_(key) {}

  std::string_view name() const override { return "random"; }
  bool lower(StepBuilder& step) const override { return step.draw(); }
  void run(Forward& call) const override {
    call.backend.random(kind_, key_, view_of(call.outputs[0]));
  }

 private:
  Distribution kind_;
  RandomKey key_;
};

Tensor draw(Distribution kind, const Shape& shape, DType dtype, RandomKey key) {
  if (!is_floating(dtype))
    fail<DTypeError>("Random reals need a floating dtype, but got {}. For integers, use randint.",
                     dtype);
  return draw_by_rows(shape, 0, [&](const Shape& whole) {
    return apply_op(DrawOp(kind, key), {}, {whole, dtype});
  });
}

Tensor fine_uniform(const Shape& shape, const Seed& seed) {
  return draw(Distribution::uniform, shape, DType::float64, next_key(seed));
}

Tensor drop(const Tensor& x, double rate, RandomKey key, const Shape& noise_shape);

/// Keeps nothing: the backward pass draws the same mask again.
class DropoutOp : public Op {
 public:
  DropoutOp(double rate, RandomKey key) : rate_(rate), key_(key) {}

  std::string_view name() const override { return "dropout"; }
  bool lower(StepBuilder& step) const override { return step.draw(); }
  void run(Forward& call) const override {
    call.backend.dropout(view_of(call.inputs[0]), rate_, key_, view_of(call.outputs[0]));
  }
  Tensors gradient(const Backward& call) const override {
    const WholeDraws as_in_the_forward_pass;
    return drop(call.gradient(), rate_, key_, call.gradient().shape());
  }

 private:
  double rate_;
  RandomKey key_;
};

Tensor drop(const Tensor& x, double rate, RandomKey key, const Shape& noise_shape) {
  // The fused call counts positions from 0, which a rank's rows need not begin at.
  const bool is_whole = active_shard() == nullptr || WholeDraws::active();
  if (is_placeholder(x) || (is_whole && noise_shape == x.shape() &&
                            fuses(backend_of(x), FusedCall::dropout, x.dtype()))) {
    return apply_op(DropoutOp(rate, key), contiguous(x), {x.shape(), x.dtype()});
  }
  const BackendScope scope(backend_of(x));
  const Tensor kept = draw(Distribution::uniform, noise_shape, DType::float32, key) >= rate;
  return cast(where(kept, widened(x) * (1 / (1 - rate)), 0), x.dtype());
}

/// The mask comes from the backend's library, and is kept. Given one, it applies that again.
class LibraryDropoutOp : public Op {
 public:
  explicit LibraryDropoutOp(double rate, std::shared_ptr<SavedState> mask = {})
      : rate_(rate), mask_(std::move(mask)) {}

  std::string_view name() const override { return "dropout"; }
  bool lower(StepBuilder& step) const override { return step.draw(); }
  void run(Forward& call) const override {
    const View x = view_of(call.inputs[0]), out = view_of(call.outputs[0]);
    if (mask_) call.backend.library_dropout_gradient(*mask_, x, out);
    call.saved = mask_ ? mask_ : call.backend.library_dropout(x, rate_, out);
  }
  Tensors gradient(const Backward& call) const override {
    return apply_op(LibraryDropoutOp(rate_, call.saved), contiguous(call.gradient()),
                    call.input_specs[0]);
  }

 private:
  double rate_;
  std::shared_ptr<SavedState> mask_;
};

/// A library's masks differ from device to device, which only a run with no seed may allow.
bool leaves_mask_to_library(const Tensor& x, const DropoutOptions& options) {
  return x.device() != Device() && !options.noise_shape && !is_chosen(options.seed) &&
         active_shard() == nullptr && fuses(backend_of(x), FusedCall::library_dropout, x.dtype());
}

bool spans_samples(const Shape& noise_shape, const Tensor& x) {
  return noise_shape.rank() == x.rank() && x.rank() > 0 && noise_shape.front() != 1;
}

Shape concrete_noise_shape(const Shape& given, const Shape& shape) {
  Shape noise = given;
  for (int axis = -std::min(noise.rank(), shape.rank()); axis < 0; ++axis) {
    if (noise[axis] == kAnySize) noise[axis] = shape[axis];
  }
  if (!broadcasts_to(noise, shape)) {
    fail<ShapeError>(
        "noise_shape must broadcast to the input's shape, {}, but is {}. Use 1 or kAnySize for an "
        "axis.",
        shape, given);
  }
  return noise;
}

Tensor scaled(Distribution kind, const Shape& shape, const NormalOptions& options) {
  if (!(options.stddev >= 0)) fail("stddev must be 0 or more, but is {}.", options.stddev);
  return draw(kind, shape, options.dtype, next_key(options.seed)) * options.stddev + options.mean;
}

void require_room(std::string_view op, DType dtype, std::int64_t lowest, std::int64_t highest) {
  if (!is_integer(dtype)) fail<DTypeError>("{} needs an integer dtype, but got {}.", op, dtype);
  const Tensor sample = placeholder({}, dtype);
  if (common_dtype(sample, lowest) != dtype || common_dtype(sample, highest) != dtype) {
    fail("{} would give values from {} to {}, which {} cannot hold. Use int64.", op, lowest,
         highest, dtype);
  }
}

}  // namespace

Tensor uniform(const Shape& shape, const UniformOptions& options) {
  const double low = options.minval, high = options.maxval;
  if (!(low <= high) || !std::isfinite(high - low))
    fail("uniform needs finite bounds with minval <= maxval, but got {} and {}.", low, high);
  const Tensor unit = draw(Distribution::uniform, shape, options.dtype, next_key(options.seed));
  const Tensor values = cast(widened(unit) * (high - low) + low, options.dtype);
  return where(values < high, values, low);  // Rounding can reach the open end.
}

Tensor normal(const Shape& shape, const NormalOptions& options) {
  return scaled(Distribution::normal, shape, options);
}

Tensor truncated_normal(const Shape& shape, const NormalOptions& options) {
  return scaled(Distribution::truncated_normal, shape, options);
}

Tensor randint(const Shape& shape, std::int64_t minval, std::int64_t maxval,
               const IntegerOptions& options) {
  std::int64_t count = 0;
  if (__builtin_sub_overflow(maxval, minval, &count) || count < 1 ||
      count > std::int64_t{1} << 53) {
    fail("randint needs maxval - minval from 1 to 2^53, but minval is {} and maxval is {}.", minval,
         maxval);
  }
  require_room("randint", options.dtype, minval, maxval - 1);
  return cast(cast(fine_uniform(shape, options.seed) * count, DType::int64) + minval,
              options.dtype);
}

Tensor categorical(const Tensor& logits, std::int64_t num_samples, const IntegerOptions& options) {
  if (logits.rank() != 2 || logits.shape()[1] == 0) {
    fail<ShapeError>("categorical needs logits of shape (batch, classes), but got {}.",
                     logits.shape());
  }
  if (num_samples < 0)
    fail("categorical needs num_samples to be 0 or more, but it is {}.", num_samples);
  require_room("categorical", options.dtype, 0, logits.shape()[1] - 1);
  const BackendScope scope(backend_of(logits));
  const Tensor bounds = cumsum(softmax(cast(stop_gradient(logits), DType::float64)), 1);
  const Tensor totals = bounds[{kAll, Slice{-1}}];
  if (!is_placeholder(totals) && any(isnan(totals)).item<bool>()) {
    fail("categorical needs in each row a finite logit, and no NaN or +inf, but row {} has not.",
         argmax(isnan(totals)).item<int>());
  }
  // Scaled by the total, which rounding may have left short of 1.
  const Tensor darts = fine_uniform({logits.shape()[0], num_samples}, options.seed) * totals;
  // A binary search for the first bound above each dart.
  const std::int64_t last = logits.shape()[1] - 1;
  Tensor classes = zeros(darts.shape(), DType::int64);
  for (auto step = std::bit_floor(static_cast<std::uint64_t>(last)); step > 0; step /= 2) {
    const Tensor further = minimum(classes + step, last);
    classes = where(take_along_axis(bounds, further - 1, 1) <= darts, further, classes);
  }
  return cast(classes, options.dtype);
}

Tensor shuffle(const Tensor& x, const ShuffleOptions& options) {
  const std::int64_t count = x.shape()[options.axis];
  const BackendScope scope(backend_of(x));
  return take(x, top_k(fine_uniform({count}, options.seed), count)[1], options.axis);
}

Tensor dropout(const Tensor& x, double rate, const DropoutOptions& options) {
  if (!(rate >= 0 && rate <= 1)) fail("A dropout rate must be between 0 and 1, but is {}.", rate);
  const Shape noise = concrete_noise_shape(options.noise_shape.value_or(x.shape()), x.shape());
  const Tensor real = as_floating(x);
  if (rate == 0) return alias(real);
  if (rate == 1) return zeros_like(real);
  if (leaves_mask_to_library(real, options)) {
    return apply_op(LibraryDropoutOp(rate), contiguous(real), {real.shape(), real.dtype()});
  }
  // One mask for all the samples is one for all the ranks.
  std::optional<WholeDraws> shared;
  if (options.noise_shape && !spans_samples(*options.noise_shape, x)) shared.emplace();
  return drop(real, rate, next_key(options.seed), noise);
}

}  // namespace cornu::random
