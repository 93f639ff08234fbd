#include <cornu/models/metrics/auc.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/norms.h>
#include <cornu/models/metrics/internal/threshold_fields.h>

namespace cornu::metrics {

using internal::lower_case;

namespace {

// A strip's values at its lower threshold and at its higher one.
Tensor lower(const Tensor& x) { return x[Slice{0, -1}]; }
Tensor higher(const Tensor& x) { return x[Slice{1, x.shape()[0]}]; }

/// Between thresholds it is the counts that go in a straight line, and not precision (Davis and
/// Goadrich, 2006). This is the integral of their ratio.
Tensor precision_strips(const Tensor& found, const Tensor& wrong, const Tensor& missed) {
  const Tensor predicted = found + wrong;
  const Tensor gained = lower(found) - higher(found);
  const Tensor slope = divide_no_nan(gained, maximum(lower(predicted) - higher(predicted), 0));
  const Tensor intercept = higher(found) - slope * higher(predicted);
  const Tensor growth = where(higher(predicted) > 0, lower(predicted) / higher(predicted), 1);
  return divide_no_nan(slope * (gained + intercept * log(growth)), higher(found + missed));
}

/// Keras writes null for an empty list, and an array for label_weights.
void describe_list(Fields& fields, std::string_view key, std::vector<double>& values) {
  Config list = values.empty() ? Config() : ConfigCodec<std::vector<double>>::write(values);
  fields.option(key, list);
  values = OneOrMore<double>::from_config(list);
}

}  // namespace

AUC::AUC(const AUCOptions& options) : Implements(MetricOptions{options.name}), options_(options) {
  check_options();
}

void AUC::describe_curve(Fields& fields) {
  fields.option("curve", options_.curve);
  bool known = false;
  for (const char* curve : {"ROC", "PR", "PRGAIN"}) {
    if (lower_case(curve) != lower_case(options_.curve)) continue;
    options_.curve = curve;
    known = true;
  }
  fields.check(known, "curve", R"("ROC", "PR" or "PRGAIN")", options_.curve);
  std::string& method = options_.summation_method;
  fields.option("summation_method", method);
  method = lower_case(method);
  fields.check(method == "interpolation" || method == "minoring" || method == "majoring",
               "summation_method", R"("interpolation", "minoring" or "majoring")", method);
}

void AUC::describe_labels(Fields& fields) {
  fields.option("multi_label", options_.multi_label);
  fields.option("num_labels", options_.num_labels);
  const std::int64_t labels = options_.num_labels.value_or(0);
  fields.check(labels == 0 || (options_.multi_label && labels > 0), "num_labels",
               "at least 1, and given only with multi_label", labels);
  describe_list(fields, "label_weights", options_.label_weights);
  for (const double weight : options_.label_weights) {
    fields.check(std::isfinite(weight) && weight >= 0, "each of label_weights",
                 "finite, and at least 0", weight);
  }
}

void AUC::describe(Fields& fields) {
  internal::describe_num_thresholds(fields, options_.num_thresholds);
  fields.check(options_.num_thresholds > 1, "num_thresholds", "at least 2",
               options_.num_thresholds);
  describe_curve(fields);
  describe_labels(fields);
  fields.option("from_logits", options_.from_logits);
  describe_list(fields, "thresholds", options_.thresholds);
  internal::check_thresholds(fields, options_.thresholds);
}

AUC::Plan AUC::plan() const {
  Plan p{.thresholds = options_.thresholds,
         .steps = options_.num_thresholds,
         .starts_below_zero = options_.thresholds.empty(),
         .from_logits = options_.from_logits,
         .per_output = options_.multi_label};
  if (!p.per_output) p.output_weights = options_.label_weights;
  if (!p.thresholds.empty()) {
    p.thresholds.insert(p.thresholds.end(),
                        {-internal::kKerasEpsilon, 1 + internal::kKerasEpsilon});
    std::sort(p.thresholds.begin(), p.thresholds.end());
  }
  return p;
}

void AUC::update(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight) const {
  const std::int64_t outputs = y_pred.rank() > 1 ? y_pred.shape().back() : 1;
  for (const std::int64_t expected :
       {options_.num_labels.value_or(0), std::ssize(options_.label_weights)}) {
    if (expected != 0 && expected != outputs) {
      internal::fail<ShapeError>(
          "num_labels or label_weights is for {} outputs, but the predictions have shape {}.",
          expected, y_pred.shape());
    }
  }
  ConfusionMetric::update(y_true, y_pred, sample_weight);
}

/// The area between each threshold and the next.
Tensor AUC::strips(const Counts& c) const {
  const std::string& method = options_.summation_method;
  Tensor x = c.recall();
  Tensor y = c.precision();
  if (options_.curve == "ROC") {
    y = std::exchange(x, divide_no_nan(c.false_positives, c.false_positives + c.true_negatives));
  } else if (options_.curve == "PRGAIN") {
    const Tensor odds =
        divide_no_nan(c.true_positives + c.false_negatives, c.true_negatives + c.false_positives);
    const auto gain = [&](const Tensor& errors) {
      return 1 - odds * divide_no_nan(errors, c.true_positives);
    };
    x = where(c.true_positives == 0, 0, maximum(gain(c.false_negatives), 0));
    y = gain(c.false_positives);
  } else if (method == "interpolation") {
    return precision_strips(c.true_positives, c.false_positives, c.false_negatives);
  }
  const Tensor width = lower(x) - higher(x);
  if (method == "minoring") return width * minimum(lower(y), higher(y));
  if (method == "majoring") return width * maximum(lower(y), higher(y));
  return width * (lower(y) + higher(y)) / 2;
}

Tensor AUC::result() const {
  const Tensor areas = sum(strips(counts()), 0);
  if (!options_.multi_label || options_.label_weights.empty()) return mean(areas);
  const Tensor weights(options_.label_weights);
  return divide_no_nan(sum(areas * weights), sum(weights));
}

}  // namespace cornu::metrics
