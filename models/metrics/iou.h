#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/layers/one_or_more.h>
#include <cornu/models/metrics/metric.h>

namespace cornu {
namespace metrics {

/// The options of IoU and MeanIoU.
struct IoUOptions {
  std::string name = {};
  /// A target that does not count. Nor does a class out of range.
  std::optional<std::int64_t> ignore_class = {};
  /// Whether they are class numbers. If not, the highest along `axis` is taken.
  bool sparse_y_true = true;
  bool sparse_y_pred = true;
  int axis = -1;
};

/// The options of OneHotIoU and OneHotMeanIoU.
struct OneHotIoUOptions {
  std::string name = {};
  std::optional<std::int64_t> ignore_class = {};
  bool sparse_y_pred = false;
  int axis = -1;
};

/// The options of BinaryIoU.
struct BinaryIoUOptions {
  OneOrMore<std::int64_t> target_class_ids = {0, 1};
  /// A prediction of at least this is class 1.
  double threshold = 0.5;
  std::string name = {};
};

}  // namespace metrics

namespace detail {

/// The base of the metrics of intersection over union.
class IoUMetric : public Metric {
 public:
  Tensor result() const override;
  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  /// With no `ids`, the mean is over all classes.
  IoUMetric(std::int64_t num_classes, OneOrMore<std::int64_t> ids,
            const metrics::IoUOptions& options);

  void describe_classes(Fields& fields, bool one_hot_targets);
  void describe_ids(Fields& fields);
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override;

 private:
  std::int64_t num_classes_;
  OneOrMore<std::int64_t> ids_;
  metrics::IoUOptions options_;
  Weight intersections_ = add_variable("intersections");
  Weight unions_ = add_variable("unions");
};

}  // namespace detail

namespace metrics {

/// Intersection over union, as a mean over `target_class_ids`. For a class it is the places where
/// both target and prediction have it, over those where either has. Classes that neither has are
/// left out.
class IoU : public Implements<IoU, detail::IoUMetric> {
 public:
  IoU(Integer num_classes, const OneOrMore<std::int64_t>& target_class_ids,
      const IoUOptions& options = {});
  explicit IoU(Blank /*unused*/) : IoU(1, 0) {}

 protected:
  void describe(Fields& fields) override;
};

/// IoU, as a mean over all classes.
class MeanIoU : public Implements<MeanIoU, detail::IoUMetric> {
 public:
  explicit MeanIoU(Integer num_classes, const IoUOptions& options = {});
  explicit MeanIoU(Blank /*unused*/) : MeanIoU(1) {}

 protected:
  void describe(Fields& fields) override;
};

/// IoU for one-hot targets.
class OneHotIoU : public Implements<OneHotIoU, detail::IoUMetric> {
 public:
  OneHotIoU(Integer num_classes, const OneOrMore<std::int64_t>& target_class_ids,
            const OneHotIoUOptions& options = {});
  explicit OneHotIoU(Blank /*unused*/) : OneHotIoU(1, 0) {}

 protected:
  void describe(Fields& fields) override;
};

/// MeanIoU for one-hot targets.
class OneHotMeanIoU : public Implements<OneHotMeanIoU, detail::IoUMetric> {
 public:
  explicit OneHotMeanIoU(Integer num_classes, const OneHotIoUOptions& options = {});
  explicit OneHotMeanIoU(Blank /*unused*/) : OneHotMeanIoU(1) {}

 protected:
  void describe(Fields& fields) override;
};

/// IoU for two classes, where the prediction is the score of class 1.
class BinaryIoU : public Implements<BinaryIoU, detail::IoUMetric> {
 public:
  explicit BinaryIoU(const BinaryIoUOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override;

 private:
  double threshold_;
};

}  // namespace metrics
}  // namespace cornu
