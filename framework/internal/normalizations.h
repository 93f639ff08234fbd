#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/framework/internal/view.h>

namespace cornu::internal {

/// Which values of an `x` of shape (outer, channels, inner) share their statistics.
enum class NormalizationKind : std::uint8_t {
  batch,  ///< Those of a channel.
  layer,  ///< Those of a row. `inner` is 1.
  rms,    ///< As `layer`, with the mean taken to be 0.
};

/// out = (x - mean) / sqrt(variance + epsilon) * gamma + beta.
///
/// All views are contiguous. Those that do not have the shape of `x` are float64 if it is, and
/// else float32; `gamma` and `beta` have one value for each channel.
struct NormalizationCall {
  NormalizationKind kind;
  View x, gamma, beta;
  double epsilon;
};

/// One value for each channel, or for each row.
struct NormalizationStatistics {
  View mean;
  View inverse_deviation;  ///< 1 / sqrt(variance + epsilon), with the biased variance.
};

struct NormalizationGradients {
  View x, gamma, beta;
};

/// A backend's fused normalisations. The rules of `Backend` hold.
class Normalizations {
 public:
  virtual ~Normalizations() = default;

  /// Why this backend will not make such calls, or nothing if it will.
  virtual std::optional<std::string> declines(NormalizationKind kind, DType dtype,
                                              const Shape& shape) const = 0;

  /// Writes `statistics` too.
  virtual void normalize(const NormalizationCall& call, const NormalizationStatistics& statistics,
                         const View& out) = 0;
  /// Overwrites `gradients`, given the `statistics` that `normalize` wrote. `call` lacks `beta`.
  virtual void gradient(const NormalizationCall& call, const NormalizationStatistics& statistics,
                        const View& out_gradient, const NormalizationGradients& gradients) = 0;
  /// For the kind `batch`, with statistics that are known.
  virtual void normalize_with(const NormalizationCall& call, const View& mean, const View& variance,
                              const View& out) = 0;
};

}  // namespace cornu::internal
