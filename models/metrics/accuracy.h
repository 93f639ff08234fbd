#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <cornu/models/metrics/metric.h>

namespace cornu::metrics {

/// How often a prediction equals its target. As in Keras, the names "accuracy" and "acc" mean
/// something else: whichever of BinaryAccuracy, CategoricalAccuracy and
/// SparseCategoricalAccuracy suits the shapes.
class Accuracy : public MeanMetricOf<Accuracy> {
 public:
  explicit Accuracy(const MetricOptions& options = {}) : Implements(options) {}

  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  void requested_as(std::string_view name) override;

  bool from_shapes_ = false;
};

/// The options of BinaryAccuracy.
struct BinaryAccuracyOptions {
  std::string name = {};
  double threshold = 0.5;
};

/// How often a prediction is above `threshold` for a target of 1, and not for a target of 0.
class BinaryAccuracy : public MeanMetricOf<BinaryAccuracy> {
 public:
  explicit BinaryAccuracy(const BinaryAccuracyOptions& options = {});

  MetricDirection direction() const override { return MetricDirection::up; }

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

  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// How often the likeliest class is the one that the target gives by number.
class SparseCategoricalAccuracy : public MeanMetricOf<SparseCategoricalAccuracy> {
 public:
  explicit SparseCategoricalAccuracy(const MetricOptions& options = {}) : Implements(options) {}

  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// The options of TopKCategoricalAccuracy.
struct TopKCategoricalAccuracyOptions {
  std::int64_t k = 5;
  std::string name = {};
};

/// How often fewer than `k` classes score higher than that of the one-hot target.
class TopKCategoricalAccuracy : public MeanMetricOf<TopKCategoricalAccuracy> {
 public:
  explicit TopKCategoricalAccuracy(const TopKCategoricalAccuracyOptions& options = {});

  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  std::int64_t k_;
};

/// The options of SparseTopKCategoricalAccuracy.
struct SparseTopKCategoricalAccuracyOptions {
  std::int64_t k = 5;
  std::string name = {};
  /// Whether the predictions are class numbers, best first, rather than scores.
  bool from_sorted_ids = false;
};

/// TopKCategoricalAccuracy for a target that is a class number.
class SparseTopKCategoricalAccuracy : public MeanMetricOf<SparseTopKCategoricalAccuracy> {
 public:
  explicit SparseTopKCategoricalAccuracy(const SparseTopKCategoricalAccuracyOptions& options = {});

  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  std::int64_t k_;
  bool from_sorted_ids_;
};

}  // namespace cornu::metrics
