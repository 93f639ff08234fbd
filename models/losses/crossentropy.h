#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <cornu/models/losses/loss.h>

namespace cornu::losses {

/// The options of BinaryCrossentropy and CategoricalCrossentropy.
struct CrossentropyOptions {
  bool from_logits = false;
  /// How far the targets are moved towards the uniform distribution, from 0 to 1.
  double label_smoothing = 0.0;
  int axis = -1;
  std::string reduction = "sum_over_batch_size";
  std::string name = {};
};

/// For outputs that are each the probability of a yes. Also "bce".
class BinaryCrossentropy : public LossOf<BinaryCrossentropy> {
 public:
  explicit BinaryCrossentropy(const CrossentropyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  CrossentropyOptions options_;
};

/// For an output that is a distribution over classes, and one-hot targets.
class CategoricalCrossentropy : public LossOf<CategoricalCrossentropy> {
 public:
  explicit CategoricalCrossentropy(const CrossentropyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  CrossentropyOptions options_;
};

/// The options of SparseCategoricalCrossentropy.
struct SparseCategoricalCrossentropyOptions {
  bool from_logits = false;
  /// A label whose samples or steps are left out, as if masked.
  std::optional<std::int64_t> ignore_class = {};
  std::string reduction = "sum_over_batch_size";
  int axis = -1;
  /// Keras 3.15 lacks it, and cannot restore a loss that sets it.
  double label_smoothing = 0.0;
  std::string name = {};
};

/// For an output that is a distribution over classes, and targets that are class numbers.
class SparseCategoricalCrossentropy : public LossOf<SparseCategoricalCrossentropy> {
 public:
  explicit SparseCategoricalCrossentropy(const SparseCategoricalCrossentropyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor prepare_targets(const Tensor& y_true, const Tensor& y_pred) const override;
  Tensor counted_targets(const Tensor& y_true) const override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  SparseCategoricalCrossentropyOptions options_;
};

}  // namespace cornu::losses
