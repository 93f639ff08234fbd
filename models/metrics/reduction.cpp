#include <cornu/models/metrics/reduction.h>

#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/held_function.h>
#include <cornu/models/losses/internal/requested_name.h>
#include <cornu/models/losses/internal/targets.h>

namespace cornu::metrics {

namespace {

[[noreturn]] void refuse_targets() {
  internal::fail(
      "It takes values alone, so compile cannot use it. Call its update_state yourself, or give "
      "compile a lambda.");
}

}  // namespace

void Mean::update_state(const Tensor& values, const Tensor& sample_weight) const {
  count(values, values.mask(), sample_weight);
}

Tensor Mean::call(const Tensor& /*y_true*/, const Tensor& /*y_pred*/) const { refuse_targets(); }

void Sum::update_state(const Tensor& values, const Tensor& sample_weight) const {
  const Tensor terms = cast(values, DType::float64);
  const Tensor weights = internal::element_weights(terms, values.mask(), sample_weight);
  accumulate(total_, sum(where(weights, terms * weights, 0)));
}

void Sum::update(const Tensor& /*y_true*/, const Tensor& /*y_pred*/,
                 const Tensor& /*sample_weight*/) const {
  refuse_targets();
}

Tensor Sum::result() const { return total_.clone(); }

MeanMetricWrapper::MeanMetricWrapper(Function fn, const MetricOptions& options)
    : Implements(options), function_(std::move(fn)) {
  if (!function_) internal::fail("The function given as metric is empty.");
}

MeanMetricWrapper::MeanMetricWrapper(const Loss& loss, const MetricOptions& options)
    : Implements(options), loss_(loss) {}

MeanMetricWrapper::MeanMetricWrapper(std::string_view loss, const MetricOptions& options)
    : Implements(options), loss_(loss) {}

MetricDirection MeanMetricWrapper::direction() const {
  return loss_.has_value() ? MetricDirection::down : MetricDirection::unknown;
}

std::string MeanMetricWrapper::default_name() const {
  if (!loss_.has_value()) return "lambda";
  return internal::RequestedName::of(*loss_).empty() ? loss_->name()
                                                     : internal::RequestedName::of(*loss_);
}

void MeanMetricWrapper::requested_as(std::string_view name) {
  Metric::requested_as(name);
  loss_ = name;
}

Config MeanMetricWrapper::saved_function() const {
  if (!loss_.has_value()) return internal::HeldFunction<Function>{function_}.to_config();
  if (internal::RequestedName::of(*loss_).empty()) return loss_.to_config();
  return internal::function_config("keras.losses", internal::snake_case(loss_->class_name()));
}

void MeanMetricWrapper::describe(Fields& fields) {
  Config fn = fields.loading() ? Config() : saved_function();
  fields.option("fn", fn);
  // One that is asked for by name has no config, and gets its loss from `requested_as`.
  if (!fields.loading() || fn.is_null()) return;
  if (!fn.is_map() || (fn.find("class_name") && fn.at("class_name") != Config("function"))) {
    loss_ = AnyLoss::from_config(fn);
  } else if (const Config* module = fn.find("module");
             module && *module == Config("keras.losses")) {
    loss_ = fn.at("config").as_string();
  } else {
    function_ = internal::HeldFunction<Function>::from_config(fn).function;
  }
}

Tensor MeanMetricWrapper::call(const Tensor& y_true, const Tensor& y_pred) const {
  if (function_) return function_(internal::targets_of_any_shape(y_true, y_pred), y_pred);
  return internal::RequestedName::of(*loss_).empty() ? (*loss_)(y_true, y_pred)
                                                     : loss_->values(y_true, y_pred);
}

void MeanMetricWrapper::update(const Tensor& y_true, const Tensor& y_pred,
                               const Tensor& sample_weight) const {
  const Tensor values = call(y_true, y_pred);
  const Tensor mask = y_pred.mask();
  // A loss that has summed over the steps has honoured the mask already.
  const bool is_spent = loss_.has_value() && mask.defined() && values.rank() < mask.rank();
  count(values, is_spent ? Tensor() : mask, sample_weight);
}

}  // namespace cornu::metrics

cornu::AnyMetric cornu::Metric::from_function(const Function& function) {
  return metrics::MeanMetricWrapper(function);
}
