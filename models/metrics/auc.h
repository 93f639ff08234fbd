#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/models/metrics/confusion.h>

namespace cornu::metrics {

/// The options of AUC.
struct AUCOptions {
  std::int64_t num_thresholds = 200;
  /// "ROC", "PR" (precision against recall) or "PRGAIN".
  std::string curve = "ROC";
  /// "interpolation", or "minoring" or "majoring" for a lower or an upper bound.
  std::string summation_method = "interpolation";
  std::string name = {};
  /// If given, these replace the evenly spaced ones.
  std::vector<double> thresholds = {};
  /// Whether to average each output's own area, rather than pool the outputs.
  bool multi_label = false;
  std::optional<std::int64_t> num_labels = {};
  std::vector<double> label_weights = {};
  bool from_logits = false;
};

/// The area under a curve of two rates, estimated from their values at the thresholds.
class AUC : public Implements<AUC, detail::ConfusionMetric> {
 public:
  explicit AUC(const AUCOptions& options = {});

  Tensor result() const override;
  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  void describe(Fields& fields) override;
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override;

 private:
  Plan plan() const override;
  void describe_curve(Fields& fields);
  void describe_labels(Fields& fields);
  Tensor strips(const Counts& c) const;

  AUCOptions options_;
};

}  // namespace cornu::metrics
