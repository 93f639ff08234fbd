#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>

#include <cornu/framework/tensor.h>

namespace cornu {

namespace internal {
struct SeedAccess;
}

/// Seeds everything that has no seed of its own: initializers, dropout, shuffling and `random::`.
/// Call it before making the model. The same seed and thread count then give the same bits.
void set_random_seed(std::uint64_t seed);

/// A stream of random draws. Copies share it.
class SeedGenerator {
 public:
  /// With no seed, takes one from the global stream.
  explicit SeedGenerator(std::optional<std::int64_t> seed = {});

 private:
  friend internal::SeedAccess;
  struct State;
  std::shared_ptr<State> state_;
};

/// Where a draw comes from. As in Keras, an integer gives the same values each time, a
/// SeedGenerator gives its next ones, and the default is the global stream.
class Seed {
 public:
  Seed() = default;
  template <std::integral T>
  Seed(T seed) : fixed_(static_cast<std::int64_t>(seed)) {}
  Seed(std::optional<std::int64_t> seed) : fixed_(seed) {}
  Seed(const SeedGenerator& generator) : generator_(generator) {}

 private:
  friend internal::SeedAccess;
  std::optional<std::int64_t> fixed_;
  std::optional<SeedGenerator> generator_;
};

/// The functions of keras.random.
namespace random {

/// The options of `uniform`.
struct UniformOptions {
  double minval = 0.0;
  double maxval = 1.0;
  DType dtype = DType::float32;
  Seed seed = {};
};
/// In [minval, maxval).
Tensor uniform(const Shape& shape, const UniformOptions& options = {});

/// The options of `normal` and `truncated_normal`.
struct NormalOptions {
  double mean = 0.0;
  double stddev = 1.0;
  DType dtype = DType::float32;
  Seed seed = {};
};
/// Draws from a normal distribution.
Tensor normal(const Shape& shape, const NormalOptions& options = {});
/// Normal, but never more than two `stddev` from the mean.
Tensor truncated_normal(const Shape& shape, const NormalOptions& options = {});

/// The options of `randint` and `categorical`.
struct IntegerOptions {
  DType dtype = DType::int32;
  Seed seed = {};
};
/// In [minval, maxval).
Tensor randint(const Shape& shape, std::int64_t minval, std::int64_t maxval,
               const IntegerOptions& options = {});
/// Draws classes from `logits` of shape (batch, classes), giving (batch, num_samples).
Tensor categorical(const Tensor& logits, std::int64_t num_samples,
                   const IntegerOptions& options = {});

/// The options of `shuffle`.
struct ShuffleOptions {
  int axis = 0;
  Seed seed = {};
};
/// A copy of `x` in a random order along one axis.
Tensor shuffle(const Tensor& x, const ShuffleOptions& options = {});

/// The options of `dropout`.
struct DropoutOptions {
  /// The mask's shape, which is broadcast. `kAnySize` means the size that `x` has there.
  OptionalShape noise_shape = {};
  Seed seed = {};
};
/// Zeroes each element with probability `rate`, and scales the rest by 1 / (1 - rate).
Tensor dropout(const Tensor& x, double rate, const DropoutOptions& options = {});

}  // namespace random

}  // namespace cornu
