#pragma once

#include <cornu/models/losses/loss.h>

namespace cornu::losses {

/// The mean of (y_true - y_pred)^2 over the last axis. Also "mse".
class MeanSquaredError : public LossOf<MeanSquaredError> {
 public:
  explicit MeanSquaredError(const LossOptions& options = {});

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The mean of |y_true - y_pred| over the last axis. Also "mae".
class MeanAbsoluteError : public LossOf<MeanAbsoluteError> {
 public:
  explicit MeanAbsoluteError(const LossOptions& options = {});

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

}  // namespace cornu::losses
