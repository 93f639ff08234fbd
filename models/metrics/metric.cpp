#include <cornu/models/metrics/metric.h>

#include <optional>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/profiling.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/losses/internal/targets.h>

namespace cornu {

Metric::Metric(MetricOptions options) : options_(std::move(options)) {}

std::string Metric::name() const { return options_.name.empty() ? default_name() : options_.name; }

std::string Metric::default_name() const { return internal::snake_case(class_name()); }

void Metric::requested_as(std::string_view name) {
  requested_name_ = name;
  options_.name = name;
}

void Metric::describe_family(Fields& fields) {
  std::optional<std::string> own_name = name();
  fields.option("name", own_name);
  if (fields.loading()) options_.name = own_name.value_or("");
  fields.harmless("dtype");  // Totals are always float64.
}

Weight Metric::add_variable(const std::string& name, const Shape& shape) const {
  return variables_->emplace_back(zeros(shape, DType::float64), name, false);
}

void Metric::accumulate(const Weight& total, const Tensor& amount) {
  if (total.rank() > 0 && total.shape() != amount.shape()) {
    internal::fail<ShapeError>(
        "It has totals of shape {}, but this batch gives {}. Use a new metric for another number "
        "of classes or outputs.",
        total.shape(), amount.shape());
  }
  internal::WeightAccess::set(total, total + cast(stop_gradient(amount), DType::float64));
}

void Metric::set_variables(const Tensors& values) const {
  const std::vector<Weight>& own = *variables_;
  if (values.size() != own.size()) {
    internal::fail("The metric \"{}\" has {} variables, but was given {} values.", name(),
                   own.size(), values.size());
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i].rank() > 0 && values[i].rank() > 0 && own[i].shape() != values[i].shape()) {
      internal::fail<ShapeError>("The metric \"{}\" has \"{}\" of shape {}, but was given {}.",
                                 name(), own[i].name(), own[i].shape(), values[i].shape());
    }
  }
  for (std::size_t i = 0; i < own.size(); ++i) {
    const Tensor value = cast(stop_gradient(values[i]), DType::float64).to(own[i].device());
    internal::WeightAccess::set(
        own[i], copy(broadcast_to(value, (value.rank() > 0 ? value : own[i]).shape())));
  }
}

void Metric::reset_state() const {
  for (const Weight& variable : *variables_) variable.assign(0);
}

void Metric::update_state(const Tensor& y_true, const Tensor& y_pred,
                          const Tensor& sample_weight) const {
  const internal::ProfileSpan profiled(Profile::Part::metrics);
  try {
    const Tensor prediction = internal::checked_prediction(y_true, y_pred);
    for (const Weight& variable : *variables_)
      internal::WeightAccess::move(variable, prediction.device());
    update(y_true, prediction, sample_weight);
  } catch (Error& error) {
    error.add_context(internal::text("The metric \"{}\"", name()));
    throw;
  }
}

void MeanMetric::update(const Tensor& y_true, const Tensor& y_pred,
                        const Tensor& sample_weight) const {
  count(call(y_true, y_pred), y_pred.mask(), sample_weight);
}

void MeanMetric::count(const Tensor& values, const Tensor& mask,
                       const Tensor& sample_weight) const {
  if (!values.defined()) internal::fail("It needs values, but got an undefined tensor.");
  if (values.size() == 0) return;
  Tensor terms = cast(values, DType::float64);
  for (const Weight& variable : {total_, count_})
    internal::WeightAccess::move(variable, terms.device());
  if (terms.rank() == 0 && sample_weight.defined())
    terms = broadcast_to(terms, sample_weight.shape());
  const Tensor counted = mask.defined() ? internal::mask_for(mask, terms.shape()) : mask;
  if (counted.defined()) terms = where(counted, terms, 0);
  // As in Keras, each sample weighs the same however many steps it has.
  const double samples = terms.rank() > 0 ? static_cast<double>(terms.shape().front()) : 1.0;
  if (!counted.defined() && !sample_weight.defined()) {
    total_ += mean(terms) * samples;
    count_ += samples;
    return;
  }
  const Tensor weights = sample_weight.defined()
                             ? internal::weights_for(sample_weight, terms, counted)
                             : cast(counted, DType::float64);
  total_ += mean(terms * weights) * samples;
  count_ += mean(weights) * samples;
}

Tensor MeanMetric::result() const { return divide_no_nan(total_, count_); }

}  // namespace cornu
