#pragma once

#include <cstdint>
#include <optional>

#include <cornu/framework/random.h>
#include <cornu/layers/initializers/initializer.h>

namespace cornu::detail {

/// The base of the initializers that draw. With a seed, one gives the same values at each call.
/// With none, it gives new ones, which `set_random_seed` governs.
class RandomInitializer : public Initializer {
 protected:
  explicit RandomInitializer(std::optional<std::int64_t> seed);

  const Seed& seed() const { return draws_; }
  void describe_family(Fields& fields) override;

 private:
  Config seed_;
  Seed draws_;
};

}  // namespace cornu::detail

namespace cornu::initializers {

/// The options of RandomUniform.
struct RandomUniformOptions {
  double minval = -0.05;
  double maxval = 0.05;
  std::optional<std::int64_t> seed = {};
};

/// Uniform in [minval, maxval).
class RandomUniform : public Implements<RandomUniform, detail::RandomInitializer> {
 public:
  explicit RandomUniform(const RandomUniformOptions& options = {});

  Tensor operator()(const Shape& shape, DType dtype) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double minval_;
  double maxval_;
};

/// The options of RandomNormal and TruncatedNormal.
struct RandomNormalOptions {
  double mean = 0.0;
  double stddev = 0.05;
  std::optional<std::int64_t> seed = {};
};

/// Normal. Like all that draw, it repeats its values if it has a `seed`, and else follows
/// `set_random_seed`.
class RandomNormal : public Implements<RandomNormal, detail::RandomInitializer> {
 public:
  explicit RandomNormal(const RandomNormalOptions& options = {});

  Tensor operator()(const Shape& shape, DType dtype) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  RandomNormalOptions options_;
};

/// Normal, but never more than two `stddev` from the mean.
class TruncatedNormal : public Implements<TruncatedNormal, detail::RandomInitializer> {
 public:
  explicit TruncatedNormal(const RandomNormalOptions& options = {});

  Tensor operator()(const Shape& shape, DType dtype) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  RandomNormalOptions options_;
};

/// The options of Orthogonal.
struct OrthogonalOptions {
  double gain = 1.0;
  std::optional<std::int64_t> seed = {};
};

/// `gain` times a random matrix with orthonormal rows or columns, whichever are fewer. All axes but
/// the last count as rows.
class Orthogonal : public Implements<Orthogonal, detail::RandomInitializer> {
 public:
  explicit Orthogonal(const OrthogonalOptions& options = {});

  Tensor operator()(const Shape& shape, DType dtype) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double gain_;
};

}  // namespace cornu::initializers
