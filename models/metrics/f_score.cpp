#include <cornu/models/metrics/f_score.h>

#include <cornu/framework/ops.h>
#include <cornu/layers/internal/norms.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/models/metrics/internal/counting.h>

namespace cornu::metrics {

using internal::kKerasEpsilon;

FBetaScore::FBetaScore(const FBetaScoreOptions& options)
    : Implements(MetricOptions{options.name}), options_(options) {
  check_options();
}

void FBetaScore::describe_averaging(Fields& fields) {
  fields.option("average", options_.average);
  const std::string how = options_.average.value_or("micro");
  fields.check(how == "micro" || how == "macro" || how == "weighted", "average",
               R"("micro", "macro", "weighted" or none)", how);
  fields.option("threshold", options_.threshold);
  const double threshold = options_.threshold.value_or(1);
  fields.check(threshold > 0 && threshold <= 1, "threshold", "above 0 and at most 1", threshold);
}

void FBetaScore::describe(Fields& fields) {
  describe_averaging(fields);
  internal::describe_positive(fields, "beta", options_.beta);
}

void FBetaScore::update(const Tensor& y_true, const Tensor& y_pred,
                        const Tensor& sample_weight) const {
  const auto [targets, scores, weights] = internal::as_table(y_true, y_pred, sample_weight);
  // A row of zeros has no highest score.
  constexpr double kNothing = 1e-9;
  const Tensor yes = options_.threshold
                         ? scores > *options_.threshold
                         : (scores >= max(scores, -1, true)) & (abs(scores) > kNothing);
  const Axes axes = options_.average == "micro" ? Axes() : Axes(0);
  accumulate(true_positives_, sum(where(yes, weights * targets, 0), axes));
  accumulate(false_positives_, sum(where(yes, weights * (1 - targets), 0), axes));
  accumulate(false_negatives_, sum(where(yes, 0, weights * targets), axes));
}

Tensor FBetaScore::result() const {
  const Tensor support = true_positives_ + false_negatives_;
  const Tensor precision = true_positives_ / (true_positives_ + false_positives_ + kKerasEpsilon);
  const Tensor recall = true_positives_ / (support + kKerasEpsilon);
  const double weight = options_.beta * options_.beta;
  Tensor scores = (1 + weight) * precision * recall / (weight * precision + recall + kKerasEpsilon);
  if (!options_.average) return scores;
  if (options_.average == "weighted") return sum(scores * support) / (sum(support) + kKerasEpsilon);
  return mean(scores);
}

}  // namespace cornu::metrics
