#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/framework/random.h>
#include <cornu/layers/layer.h>

namespace cornu {

/// The options of Dropout.
struct DropoutOptions {
  /// The mask's shape, which is broadcast: {kAnySize, 1, kAnySize} drops the same features at
  /// every step. `kAnySize` means the size that the input has there.
  OptionalShape noise_shape = {};
  /// Layers with equal seeds draw the same series of masks.
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// In training, zeroes each value with probability `rate` and scales the rest by 1 / (1 - rate).
/// In inference it is the identity.
class Dropout : public LayerOf<Dropout> {
 public:
  explicit Dropout(double rate, const DropoutOptions& options = {});
  explicit Dropout(Blank /*unused*/) {}

  double rate() const { return rate_; }

 protected:
  void describe(Fields& fields) override;
  void configured() override;
  Tensor call(const Tensor& x) const override;
  bool supports_masking() const override { return true; }
  bool works_step_by_step(int /*rank*/) const override { return true; }

 private:
  double rate_ = 0.0;
  DropoutOptions options_;
  Seed draws_;
};

}  // namespace cornu
