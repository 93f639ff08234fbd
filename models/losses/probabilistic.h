#pragma once

#include <string>

#include <cornu/layers/one_or_more.h>
#include <cornu/models/losses/loss.h>

namespace cornu::losses {

/// The sum of y_true * log(y_true / y_pred). Also "kld".
class KLDivergence : public LossOf<KLDivergence> {
 public:
  explicit KLDivergence(const LossOptions& options = {}) : Implements(options) { check_options(); }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The mean of y_pred - y_true * log(y_pred), for targets that are counts.
class Poisson : public LossOf<Poisson> {
 public:
  explicit Poisson(const LossOptions& options = {}) : Implements(options) { check_options(); }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The options of BinaryFocalCrossentropy.
struct BinaryFocalCrossentropyOptions {
  /// Whether a target of 1 weighs `alpha`, and one of 0 weighs 1 - alpha.
  bool apply_class_balancing = false;
  double alpha = 0.25;
  double gamma = 2.0;
  bool from_logits = false;
  double label_smoothing = 0.0;
  int axis = -1;
  std::string reduction = "sum_over_batch_size";
  std::string name = {};
};

/// Binary cross-entropy times (1 - p)^gamma, where p is the probability given to the right answer.
class BinaryFocalCrossentropy : public LossOf<BinaryFocalCrossentropy> {
 public:
  explicit BinaryFocalCrossentropy(const BinaryFocalCrossentropyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  BinaryFocalCrossentropyOptions options_;
};

/// The options of CategoricalFocalCrossentropy.
struct CategoricalFocalCrossentropyOptions {
  /// One weight for all classes, or one for each.
  OneOrMore<double> alpha = 0.25;
  double gamma = 2.0;
  bool from_logits = false;
  double label_smoothing = 0.0;
  int axis = -1;
  std::string reduction = "sum_over_batch_size";
  std::string name = {};
};

/// Categorical cross-entropy, with each term times alpha * (1 - p)^gamma.
class CategoricalFocalCrossentropy : public LossOf<CategoricalFocalCrossentropy> {
 public:
  explicit CategoricalFocalCrossentropy(const CategoricalFocalCrossentropyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  CategoricalFocalCrossentropyOptions options_;
};

/// The options of CategoricalGeneralizedCrossEntropy.
struct CategoricalGeneralizedCrossEntropyOptions {
  double q = 0.5;
  std::string reduction = "sum_over_batch_size";
  std::string name = {};
};

/// (1 - p^q) / q, which wrong labels sway less than cross-entropy. Targets are class numbers.
class CategoricalGeneralizedCrossEntropy : public LossOf<CategoricalGeneralizedCrossEntropy> {
 public:
  explicit CategoricalGeneralizedCrossEntropy(
      const CategoricalGeneralizedCrossEntropyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor prepare_targets(const Tensor& y_true, const Tensor& y_pred) const override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  CategoricalGeneralizedCrossEntropyOptions options_;
};

}  // namespace cornu::losses
