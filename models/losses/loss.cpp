#include <cornu/models/losses/loss.h>

#include <optional>
#include <utility>

#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/profiling.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/internal/held_function.h>
#include <cornu/models/losses/function_wrapper.h>
#include <cornu/models/losses/internal/targets.h>

namespace cornu {

namespace {

/// Keras reads predictions (batch, steps, 1) with targets (batch, steps) as one vector a sample.
/// That leaves it no way to mask or weigh steps; then, and only then, they are kept apart here.
bool steps_are_one_vector(const Tensor& y_true, const Tensor& y_pred, const Tensor& weights) {
  const bool per_step = weights.defined() && weights.size() > y_pred.shape().front();
  return y_pred.rank() > 2 && y_pred.shape().back() == 1 && y_true.rank() == y_pred.rank() - 1 &&
         !per_step;
}

/// `sum(values) / count`. Where ranks share the batch, it is the counts of all that divide.
Tensor sum_over(const Tensor& values, const Tensor& count) {
  return divide_no_nan(internal::scaled_to_batch(sum(values)), internal::sum_over_ranks(count));
}

}  // namespace

Loss::Loss(LossOptions options) : options_(std::move(options)) {}

std::string Loss::name() const { return options_.name.empty() ? default_name() : options_.name; }

std::string Loss::default_name() const { return internal::snake_case(class_name()); }

void Loss::describe_family(Fields& fields) {
  std::optional<std::string> own_name = name();
  std::optional<std::string> kind = reduction();
  fields.option("name", own_name);
  fields.option("reduction", kind);
  if (fields.loading()) options_ = {kind.value_or("none"), own_name.value_or("")};
  bool known = false;
  for (const std::string_view candidate :
       {"sum_over_batch_size", "mean", "mean_with_sample_weight", "sum", "none"}) {
    known = known || reduction() == candidate;
  }
  fields.check(known, "reduction",
               R"("sum_over_batch_size", "mean", "mean_with_sample_weight", "sum" or "none")",
               reduction());
  // A loss is computed in float32, or in float64 for such predictions.
  fields.harmless("dtype");
}

Tensor Loss::prepare_targets(const Tensor& y_true, const Tensor& y_pred) const {
  return internal::targets_like(y_true, y_pred);
}

Loss::Unreduced Loss::compute(const Tensor& y_true, const Tensor& y_pred) const {
  Tensor prediction = internal::checked_prediction(y_true, y_pred);
  Tensor mask = prediction.mask();
  if (prediction.rank() == 1 && y_true.rank() == 2) prediction = expand_dims(prediction, -1);
  const Tensor targets = prepare_targets(
      spans_steps() ? y_true : internal::blank_masked_targets(y_true, mask), prediction);
  Unreduced loss{call(targets, prediction), {}};
  if (!loss.values.defined()) internal::fail("It must return a tensor, but returned none.");
  if (spans_steps() && mask.defined() && loss.values.rank() < mask.rank()) mask = Tensor();
  for (const Tensor& kept : {mask, counted_targets(targets)}) {
    if (!kept.defined()) continue;
    const Tensor aligned = internal::mask_for(kept, loss.values.shape());
    loss.counted = loss.counted.defined() ? loss.counted & aligned : aligned;
  }
  if (loss.counted.defined()) loss.values = where(loss.counted, loss.values, 0);
  return loss;
}

Tensor Loss::reduce(const Unreduced& loss, const Tensor& sample_weight) const {
  Tensor values = loss.values;
  Tensor weights;
  if (sample_weight.defined()) {
    // As in Keras, one loss for the whole batch counts as that of each sample.
    if (values.rank() == 0) values = broadcast_to(values, sample_weight.shape());
    weights = internal::weights_for(sample_weight, values, loss.counted);
    values *= weights;
  }
  if (reduction() == "none") return values;
  if (reduction() == "sum" || values.size() == 0)
    return values.rank() == 0 ? sum(values) : internal::scaled_to_batch(sum(values));
  if (reduction() == "mean_with_sample_weight" && weights.defined()) {
    return sum_over(values, sum(weights));
  }
  if (!loss.counted.defined()) return mean(values);
  return sum_over(values, cast(sum(loss.counted), values.dtype()));
}

Tensor Loss::values(const Tensor& y_true, const Tensor& y_pred) const {
  return compute(y_true, y_pred).values;
}

Tensor Loss::operator()(const Tensor& y_true, const Tensor& y_pred,
                        const Tensor& sample_weight) const {
  const internal::ProfileSpan profiled(Profile::Part::loss);
  try {
    Unreduced loss = compute(y_true, y_pred);
    if (!loss.counted.defined() && loss.values.shape() == y_true.shape() &&
        steps_are_one_vector(y_true, y_pred, sample_weight)) {
      loss.values = mean(loss.values, -1);
    }
    return reduce(loss, sample_weight);
  } catch (Error& error) {
    error.add_context(internal::text("The loss {}", label()));
    throw;
  }
}

AnyLoss Loss::from_function(const Function& function) {
  return losses::LossFunctionWrapper(function);
}

namespace losses {

LossFunctionWrapper::LossFunctionWrapper(Function fn, const LossOptions& options)
    : Implements(options), function_(std::move(fn)) {
  if (!function_) internal::fail("The function given as loss is empty.");
  check_options();
}

void LossFunctionWrapper::describe(Fields& fields) {
  internal::HeldFunction<Function> held{function_};
  fields.required("fn", held);
  function_ = held.function;
}

Tensor LossFunctionWrapper::prepare_targets(const Tensor& y_true, const Tensor& y_pred) const {
  return internal::targets_of_any_shape(y_true, y_pred);
}

Tensor LossFunctionWrapper::call(const Tensor& y_true, const Tensor& y_pred) const {
  return function_(y_true, y_pred);
}

}  // namespace losses

}  // namespace cornu
