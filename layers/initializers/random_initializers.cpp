#include <cornu/layers/initializers/random_initializers.h>

#include <algorithm>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>

namespace cornu::detail {
namespace {

using SeedCodec = ConfigCodec<std::optional<std::int64_t>>;

/// Keras takes a SeedGenerator for a seed too, and saves it as an object.
Seed read_seed(const Config& config) {
  if (!config.is_map()) return SeedCodec::read(config);
  return SeedGenerator(SeedCodec::read(config.at("config").at("seed")));
}

}  // namespace

RandomInitializer::RandomInitializer(std::optional<std::int64_t> seed)
    : seed_(SeedCodec::write(seed)), draws_(seed) {}

void RandomInitializer::describe_family(Fields& fields) {
  fields.option("seed", seed_);
  if (fields.loading()) draws_ = read_seed(seed_);
}

}  // namespace cornu::detail

namespace cornu::initializers {
namespace {

void describe_normal(Fields& fields, RandomNormalOptions& options) {
  fields.option("mean", options.mean);
  fields.option("stddev", options.stddev);
  fields.check(options.stddev >= 0.0, "stddev", "at least 0", options.stddev);
}

/// Gram-Schmidt by halves, which leaves nearly all the work to large products. It gives the Q of
/// the QR factorisation whose R has a positive diagonal, as Keras asks.
Tensor orthonormalize_rows(const Tensor& rows) {
  const std::int64_t count = rows.shape().front();
  if (count <= 1) return rows / sqrt(sum(square(rows)));
  const Tensor done = orthonormalize_rows(rows[Slice{.stop = count / 2}]);
  const Tensor rest = rows[Slice{.start = count / 2}];
  const Tensor overlap = matmul(matmul(rest, transpose(done)), done);
  return concatenate({done, orthonormalize_rows(rest - overlap)});
}

}  // namespace

RandomUniform::RandomUniform(const RandomUniformOptions& options)
    : Implements(options.seed), minval_(options.minval), maxval_(options.maxval) {
  check_options();
}

Tensor RandomUniform::operator()(const Shape& shape, DType dtype) const {
  return random::uniform(shape, {minval_, maxval_, dtype, seed()});
}

void RandomUniform::describe(Fields& fields) {
  fields.option("minval", minval_);
  fields.option("maxval", maxval_);
  fields.check(maxval_ >= minval_, "maxval", "at least minval", maxval_);
}

RandomNormal::RandomNormal(const RandomNormalOptions& options)
    : Implements(options.seed), options_(options) {
  check_options();
}

Tensor RandomNormal::operator()(const Shape& shape, DType dtype) const {
  return random::normal(shape, {options_.mean, options_.stddev, dtype, seed()});
}

void RandomNormal::describe(Fields& fields) { describe_normal(fields, options_); }

TruncatedNormal::TruncatedNormal(const RandomNormalOptions& options)
    : Implements(options.seed), options_(options) {
  check_options();
}

Tensor TruncatedNormal::operator()(const Shape& shape, DType dtype) const {
  return random::truncated_normal(shape, {options_.mean, options_.stddev, dtype, seed()});
}

void TruncatedNormal::describe(Fields& fields) { describe_normal(fields, options_); }

Orthogonal::Orthogonal(const OrthogonalOptions& options)
    : Implements(options.seed), gain_(options.gain) {}

Tensor Orthogonal::operator()(const Shape& shape, DType dtype) const {
  if (shape.rank() < 2) {
    internal::fail<ShapeError>("Orthogonal needs a shape of rank 2 or more, but got {}.", shape);
  }
  const std::int64_t rows = shape.without(-1).count();
  const std::int64_t columns = shape.back();
  // Its work is cubic in a size that an architecture's JSON may give.
  constexpr std::int64_t kProductsToAGlance = 8192;
  internal::spend(internal::Cost::glances, shape.count() / kProductsToAGlance,
                  std::min(rows, columns));
  const Tensor draws =
      random::normal({std::min(rows, columns), std::max(rows, columns)},
                     {.dtype = dtype == DType::float64 ? dtype : DType::float32, .seed = seed()});
  // One pass loses as many digits as the draw is ill-conditioned; the second wins them back.
  const Tensor wide = orthonormalize_rows(orthonormalize_rows(draws)) * gain_;
  return cast(reshape(rows > columns ? transpose(wide) : wide, shape), dtype);
}

void Orthogonal::describe(Fields& fields) { fields.option("gain", gain_); }

}  // namespace cornu::initializers
