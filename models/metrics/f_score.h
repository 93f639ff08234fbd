#pragma once

#include <optional>
#include <string>

#include <cornu/models/metrics/metric.h>

namespace cornu::metrics {

/// The options of FBetaScore.
struct FBetaScoreOptions {
  /// "micro", "macro", "weighted", or none for a score for each class.
  std::optional<std::string> average = {};
  /// How many times as much recall matters as precision.
  double beta = 1.0;
  /// A prediction above it is a yes. With none, each sample's highest is.
  std::optional<double> threshold = {};
  std::string name = {};
};

/// The options of F1Score.
struct F1ScoreOptions {
  std::optional<std::string> average = {};
  std::optional<double> threshold = {};
  std::string name = {};
};

/// A weighted harmonic mean of precision and recall. Targets are one-hot or multi-hot.
class FBetaScore : public MetricOf<FBetaScore> {
 public:
  explicit FBetaScore(const FBetaScoreOptions& options = {});

  Tensor result() const override;
  MetricDirection direction() const override { return MetricDirection::up; }

 protected:
  void describe(Fields& fields) override;
  std::string default_name() const override { return "fbeta_score"; }
  void update(const Tensor& y_true, const Tensor& y_pred,
              const Tensor& sample_weight) const override;

 private:
  friend class F1Score;
  void describe_averaging(Fields& fields);

  FBetaScoreOptions options_;
  Weight true_positives_ = add_variable("true_positives");
  Weight false_positives_ = add_variable("false_positives");
  Weight false_negatives_ = add_variable("false_negatives");
};

/// FBetaScore with a beta of 1.
class F1Score : public Implements<F1Score, FBetaScore> {
 public:
  explicit F1Score(const F1ScoreOptions& options = {})
      : Implements(FBetaScoreOptions{options.average, 1.0, options.threshold, options.name}) {}

 protected:
  void describe(Fields& fields) override { describe_averaging(fields); }
  std::string default_name() const override { return "f1_score"; }
};

}  // namespace cornu::metrics
