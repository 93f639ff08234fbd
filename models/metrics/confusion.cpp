#include <cornu/models/metrics/confusion.h>

#include <limits>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/models/metrics/internal/counting.h>
#include <cornu/models/metrics/internal/threshold_fields.h>

namespace cornu {

using namespace metrics;
using detail::ConfusionMetric;
using detail::ConstrainedRate;
using detail::ThresholdMetric;
using internal::ScoreTable;

namespace {

constexpr double kLowest = -std::numeric_limits<double>::infinity();

Tensor only_top(const Tensor& scores, std::int64_t k) {
  const Tensor places = top_k(scores, k)[1];
  return where(any(one_hot(places, scores.shape().back(), -1, DType::bool_), 1), scores, kLowest);
}

template <class Change>
ScoreTable changed(const ScoreTable& table, const Change& change) {
  return {change(table.targets), change(table.predictions), change(table.weights)};
}

/// The weight of the scores above each threshold, in each column.
Tensor weight_above(const Tensor& scores, const Tensor& weights,
                    const std::vector<double>& thresholds) {
  const Tensor levels = reshape(cast(Tensor(thresholds), scores.dtype()), {-1, 1, 1});
  return sum(where(scores > levels, weights, 0), 1);
}

/// The same for `steps` even thresholds, in time that does not grow with their number.
Tensor weight_above(const Tensor& scores, const Tensor& weights, std::int64_t steps,
                    bool starts_below_zero) {
  const Tensor passed = cast(ceil(clip(scores, 0, 1) * (steps - 1)), DType::int32);
  const Tensor bins = steps - maximum(passed, starts_below_zero ? 1 : 0);
  return flip(cumsum(internal::weighted_histogram(bins, weights, steps + 1), 0)[Slice{0, steps}],
              0);
}

Tensor fraction(const Tensor& part, const Tensor& rest) { return divide_no_nan(part, part + rest); }

Tensor one_or_each(const Tensor& results) {
  return copy(results.size() == 1 ? results[0] : results);
}

}  // namespace

Tensor ConfusionMetric::Counts::precision() const {
  return fraction(true_positives, false_positives);
}

Tensor ConfusionMetric::Counts::recall() const { return fraction(true_positives, false_negatives); }

Tensor ConfusionMetric::Counts::specificity() const {
  return fraction(true_negatives, false_positives);
}

ConfusionMetric::Counts ConfusionMetric::counts() const {
  if (true_positives_.rank() > 0) {
    return {true_positives_, false_positives_, true_negatives_, false_negatives_};
  }
  const Plan p = plan();
  const Tensor none =
      zeros({p.thresholds.empty() ? p.steps : std::ssize(p.thresholds)}, DType::float64);
  return {none, none, none, none};
}

void ConfusionMetric::update(const Tensor& y_true, const Tensor& y_pred,
                             const Tensor& sample_weight) const {
  const Plan p = plan();
  ScoreTable table = internal::as_table(y_true, y_pred, sample_weight);
  // A vector is one row of scores to rank, as in Keras.
  if (p.top_k && y_pred.rank() == 1)
    table = changed(table, [](const Tensor& x) { return transpose(x); });
  const std::int64_t outputs = table.predictions.shape().back();
  if (p.from_logits) table.predictions = sigmoid(table.predictions);
  if (p.top_k) table.predictions = only_top(table.predictions, *p.top_k);
  if (!p.output_weights.empty()) table.weights *= Tensor(p.output_weights);
  if (p.class_id) {
    const std::int64_t id = *p.class_id;
    if (id < -outputs || id >= outputs) {
      internal::fail<IndexError>("class_id is {}, but the predictions have only {} outputs.", id,
                                 outputs);
    }
    table = changed(table, [&](const Tensor& x) { return x[{kAll, id}]; });
  }
  if (!p.per_output)
    table = changed(table, [](const Tensor& x) { return reshape(x, {x.size(), 1}); });

  const auto tally = [&](const Tensor& weights, const Weight& yeses, const Weight& noes) {
    const Tensor above =
        p.thresholds.empty()
            ? weight_above(table.predictions, weights, p.steps, p.starts_below_zero)
            : weight_above(table.predictions, weights, p.thresholds);
    // Where all pass the first threshold, this keeps rounding from leaving a trace of a no.
    const Tensor below = maximum((p.starts_below_zero ? above[0] : sum(weights, 0)) - above, 0);
    accumulate(yeses, p.per_output ? above : squeeze(above, 1));
    accumulate(noes, p.per_output ? below : squeeze(below, 1));
  };
  tally(where(table.targets, table.weights, 0), true_positives_, false_negatives_);
  tally(where(table.targets, 0, table.weights), false_positives_, true_negatives_);
}

ThresholdMetric::ThresholdMetric(const CountOptions& options)
    : ConfusionMetric(MetricOptions{options.name}),
      options_{.thresholds = options.thresholds},
      is_rate_(false) {}

ThresholdMetric::ThresholdMetric(const RateOptions& options)
    : ConfusionMetric(MetricOptions{options.name}), options_(options) {}

void ThresholdMetric::describe(Fields& fields) {
  fields.option("thresholds", options_.thresholds);
  internal::check_thresholds(fields, options_.thresholds);
  if (!is_rate_) return;
  fields.option("top_k", options_.top_k);
  fields.check(options_.top_k.value_or(1) > 0, "top_k", "at least 1", options_.top_k.value_or(1));
  fields.option("class_id", options_.class_id);
}

ConfusionMetric::Plan ThresholdMetric::plan() const {
  Plan p{.thresholds = options_.thresholds, .top_k = options_.top_k, .class_id = options_.class_id};
  if (p.thresholds.empty()) p.thresholds.push_back(p.top_k ? kLowest : 0.5);
  return p;
}

Tensor TruePositives::result() const { return one_or_each(counts().true_positives); }

Tensor FalsePositives::result() const { return one_or_each(counts().false_positives); }

Tensor TrueNegatives::result() const { return one_or_each(counts().true_negatives); }

Tensor FalseNegatives::result() const { return one_or_each(counts().false_negatives); }

Tensor Precision::result() const { return one_or_each(counts().precision()); }

Tensor Recall::result() const { return one_or_each(counts().recall()); }

ConstrainedRate::ConstrainedRate(const char* key, double least,
                                 const ConstrainedRateOptions& options)
    : ConfusionMetric(MetricOptions{options.name}), key_(key), least_(least), options_(options) {}

void ConstrainedRate::describe(Fields& fields) {
  fields.option("class_id", options_.class_id);
  internal::describe_num_thresholds(fields, options_.num_thresholds);
  fields.required(key_, least_);
  fields.check(least_ >= 0 && least_ <= 1, key_, "from 0 to 1", least_);
}

ConfusionMetric::Plan ConstrainedRate::plan() const {
  Plan p{.steps = options_.num_thresholds, .class_id = options_.class_id};
  if (p.steps == 1) p.thresholds.push_back(0.5);
  return p;
}

Tensor ConstrainedRate::best(const Tensor& rate, const Tensor& constrained) const {
  // In float32, so that 7 of 10 is at least 0.7 however either was rounded.
  return max(where(cast(constrained, DType::float32) >= least_, rate, 0));
}

Tensor PrecisionAtRecall::result() const {
  const Counts c = counts();
  return best(c.precision(), c.recall());
}

Tensor RecallAtPrecision::result() const {
  const Counts c = counts();
  return best(c.recall(), c.precision());
}

Tensor SensitivityAtSpecificity::result() const {
  const Counts c = counts();
  return best(c.recall(), c.specificity());
}

Tensor SpecificityAtSensitivity::result() const {
  const Counts c = counts();
  return best(c.specificity(), c.recall());
}

}  // namespace cornu
