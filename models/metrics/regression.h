#pragma once

#include <cornu/models/metrics/metric.h>

namespace cornu::metrics {

/// The mean of (y_true - y_pred)^2. Also "mse".
class MeanSquaredError : public MeanMetricOf<MeanSquaredError> {
 public:
  explicit MeanSquaredError(const MetricOptions& options = {}) : Implements(options) {}

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The mean of |y_true - y_pred|. Also "mae".
class MeanAbsoluteError : public MeanMetricOf<MeanAbsoluteError> {
 public:
  explicit MeanAbsoluteError(const MetricOptions& options = {}) : Implements(options) {}

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

}  // namespace cornu::metrics
