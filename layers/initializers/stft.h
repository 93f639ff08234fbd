#pragma once

#include <optional>
#include <string>
#include <vector>

#include <cornu/layers/initializers/initializer.h>

namespace cornu::initializers {

/// The options of STFT.
struct STFTOptions {
  /// "real" or "imag".
  std::string side = "real";
  /// "hann", "hamming", "blackman" or "boxcar". With none, nothing is scaled either.
  std::optional<std::string> window = "hann";
  /// "density", "spectrum", or none.
  std::optional<std::string> scaling = "density";
  bool periodic = false;
  /// If given, the window itself, in place of the named one.
  std::vector<double> window_values = {};
};

/// A kernel (frame length, 1, frequencies) with which a convolution is a short-time Fourier
/// transform.
class STFT : public InitializerOf<STFT> {
 public:
  explicit STFT(const STFTOptions& options = {});

  Tensor operator()(const Shape& shape, DType dtype) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  void describe_window(Fields& fields);
  Tensor window(std::int64_t length) const;

  STFTOptions options_;
};

}  // namespace cornu::initializers
