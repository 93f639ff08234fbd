#include <cornu/models/metrics/iou.h>

#include <utility>

#include <cornu/framework/ops.h>
#include <cornu/layers/internal/norms.h>
#include <cornu/layers/internal/option_rules.h>
#include <cornu/models/losses/internal/targets.h>
#include <cornu/models/metrics/internal/counting.h>

namespace cornu {

using namespace metrics;
using detail::IoUMetric;

namespace {

using Ids = OneOrMore<std::int64_t>;

IoUOptions with_dense_targets(const OneHotIoUOptions& options) {
  return {options.name, options.ignore_class, false, options.sparse_y_pred, options.axis};
}

}  // namespace

IoUMetric::IoUMetric(std::int64_t num_classes, Ids ids, const IoUOptions& options)
    : Metric({options.name}), num_classes_(num_classes), ids_(std::move(ids)), options_(options) {}

void IoUMetric::describe_classes(Fields& fields, bool one_hot_targets) {
  fields.required("num_classes", num_classes_);
  fields.check(num_classes_ >= 1 && num_classes_ <= 10'000'000, "num_classes",
               "from 1 to ten million", num_classes_);
  fields.option("ignore_class", options_.ignore_class);
  if (!one_hot_targets) fields.option("sparse_y_true", options_.sparse_y_true);
  fields.option("sparse_y_pred", options_.sparse_y_pred);
  fields.option("axis", options_.axis);
}

void IoUMetric::describe_ids(Fields& fields) {
  Config list = ConfigCodec<std::vector<std::int64_t>>::write(ids_);
  fields.option("target_class_ids", list);
  ids_ = Ids::from_config(list);
  fields.check(!ids_.empty(), "target_class_ids", "one class or more", list);
  for (const std::int64_t id : ids_) {
    fields.check(id >= 0 && id < num_classes_, "target_class_ids", "from 0 to num_classes - 1",
                 list);
  }
}

void IoUMetric::update(const Tensor& y_true, const Tensor& y_pred,
                       const Tensor& sample_weight) const {
  const Tensor chosen =
      cast(options_.sparse_y_pred ? y_pred : argmax(y_pred, options_.axis), DType::float64);
  const Tensor given = options_.sparse_y_true ? y_true : argmax(y_true, options_.axis);
  const auto as_column = [](const Tensor& x) { return reshape(x, {x.size(), 1}); };
  const Tensor targets = as_column(cast(internal::targets_like(given, chosen), DType::int32));
  const Tensor predictions = as_column(cast(chosen, DType::int32));

  const auto is_class = [&](const Tensor& x) { return (x >= 0) & (x < num_classes_); };
  Tensor counted = is_class(targets) & is_class(predictions);
  if (options_.ignore_class) counted = counted & (targets != *options_.ignore_class);
  const Tensor weights = as_column(internal::element_weights(chosen, y_pred.mask(), sample_weight));
  const auto tally = [&](const Tensor& classes, const Tensor& kept) {
    return squeeze(internal::weighted_histogram(where(kept, classes, 0), where(kept, weights, 0),
                                                num_classes_),
                   1);
  };
  accumulate(intersections_, tally(targets, counted & (targets == predictions)));
  accumulate(unions_,
             tally(targets, counted) + tally(predictions, counted & (targets != predictions)));
}

Tensor IoUMetric::result() const {
  const auto chosen = [&](const Tensor& totals) {
    if (ids_.empty() || totals.rank() == 0) return totals;
    return take(totals, Tensor(static_cast<const std::vector<std::int64_t>&>(ids_)));
  };
  const Tensor unions = chosen(unions_);
  const Tensor scores = chosen(intersections_) / (unions + internal::kKerasEpsilon);
  return divide_no_nan(sum(scores), sum(unions > 0));
}

IoU::IoU(Integer num_classes, const Ids& target_class_ids, const IoUOptions& options)
    : Implements(num_classes, target_class_ids, options) {
  check_options();
}

void IoU::describe(Fields& fields) {
  describe_classes(fields, false);
  describe_ids(fields);
}

MeanIoU::MeanIoU(Integer num_classes, const IoUOptions& options)
    : Implements(num_classes, Ids(), options) {
  check_options();
}

void MeanIoU::describe(Fields& fields) { describe_classes(fields, false); }

OneHotIoU::OneHotIoU(Integer num_classes, const Ids& target_class_ids,
                     const OneHotIoUOptions& options)
    : Implements(num_classes, target_class_ids, with_dense_targets(options)) {
  check_options();
}

void OneHotIoU::describe(Fields& fields) {
  describe_classes(fields, true);
  describe_ids(fields);
}

OneHotMeanIoU::OneHotMeanIoU(Integer num_classes, const OneHotIoUOptions& options)
    : Implements(num_classes, Ids(), with_dense_targets(options)) {
  check_options();
}

void OneHotMeanIoU::describe(Fields& fields) { describe_classes(fields, true); }

BinaryIoU::BinaryIoU(const BinaryIoUOptions& options)
    : Implements(2, options.target_class_ids, IoUOptions{.name = options.name}),
      threshold_(options.threshold) {
  check_options();
}

void BinaryIoU::describe(Fields& fields) {
  describe_ids(fields);
  internal::describe_finite(fields, "threshold", threshold_);
}

void BinaryIoU::update(const Tensor& y_true, const Tensor& y_pred,
                       const Tensor& sample_weight) const {
  IoUMetric::update(y_true, (y_pred >= threshold_).with_mask(y_pred.mask()), sample_weight);
}

}  // namespace cornu
