#pragma once

#include <string>
#include <string_view>

#include <cornu/models/metrics/metric.h>

namespace cornu::metrics {

/// How often a prediction equals its target. As in Keras, the names "accuracy" and "acc" mean
/// something else: whichever of the three classes below suits the shapes.
class Accuracy : public MeanMetricOf<Accuracy> {
 public:
  explicit Accuracy(const MetricOptions& options = {}) : Implements(options) {}

 protected:
  void describe(Fields& fields) override;
  void requested_as(std::string_view name) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  bool from_shapes_ = false;
};

struct BinaryAccuracyOptions {
  std::string name = {};
  double threshold = 0.5;
};

/// How often a prediction is above `threshold` for a target of 1, and not for a target of 0.
class BinaryAccuracy : public MeanMetricOf<BinaryAccuracy> {
 public:
  explicit BinaryAccuracy(const BinaryAccuracyOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  double threshold_;
};

/// How often the likeliest class is that of the one-hot target.
class CategoricalAccuracy : public MeanMetricOf<CategoricalAccuracy> {
 public:
  explicit CategoricalAccuracy(const MetricOptions& options = {}) : Implements(options) {}

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// How often the likeliest class is the one that the target gives by number.
class SparseCategoricalAccuracy : public MeanMetricOf<SparseCategoricalAccuracy> {
 public:
  explicit SparseCategoricalAccuracy(const MetricOptions& options = {}) : Implements(options) {}

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

}  // namespace cornu::metrics
