#pragma once

#include <string>

#include <cornu/models/losses/loss.h>

namespace cornu::losses {

/// The mean of (y_true - y_pred)^2 over the last axis. Also "mse".
class MeanSquaredError : public LossOf<MeanSquaredError> {
 public:
  explicit MeanSquaredError(const LossOptions& options = {}) : Implements(options) {
    check_options();
  }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The mean of |y_true - y_pred| over the last axis. Also "mae".
class MeanAbsoluteError : public LossOf<MeanAbsoluteError> {
 public:
  explicit MeanAbsoluteError(const LossOptions& options = {}) : Implements(options) {
    check_options();
  }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The mean of 100 * |y_true - y_pred| / |y_true|. Also "mape".
class MeanAbsolutePercentageError : public LossOf<MeanAbsolutePercentageError> {
 public:
  explicit MeanAbsolutePercentageError(const LossOptions& options = {}) : Implements(options) {
    check_options();
  }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The mean of (log(1 + y_true) - log(1 + y_pred))^2. Also "msle".
class MeanSquaredLogarithmicError : public LossOf<MeanSquaredLogarithmicError> {
 public:
  explicit MeanSquaredLogarithmicError(const LossOptions& options = {}) : Implements(options) {
    check_options();
  }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The mean of log(cosh(y_pred - y_true)).
class LogCosh : public LossOf<LogCosh> {
 public:
  explicit LogCosh(const LossOptions& options = {}) : Implements(options) { check_options(); }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The options of Huber.
struct HuberOptions {
  double delta = 1.0;
  std::string reduction = "sum_over_batch_size";
  std::string name = {};
};

/// Half the square of an error up to `delta`, and a straight line beyond.
class Huber : public LossOf<Huber> {
 public:
  explicit Huber(const HuberOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  std::string default_name() const override { return "huber_loss"; }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  HuberOptions options_;
};

/// The options of CosineSimilarity.
struct CosineSimilarityOptions {
  int axis = -1;
  std::string reduction = "sum_over_batch_size";
  std::string name = {};
};

/// Minus the cosine of the angle between target and prediction, so that -1 is best.
class CosineSimilarity : public LossOf<CosineSimilarity> {
 public:
  explicit CosineSimilarity(const CosineSimilarityOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  CosineSimilarityOptions options_;
};

}  // namespace cornu::losses
