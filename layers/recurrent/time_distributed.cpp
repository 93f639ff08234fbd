#include <cornu/layers/recurrent/time_distributed.h>

#include <cstddef>
#include <utility>

#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_rules.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/node.h>
#include <cornu/layers/recurrent/rnn.h>

namespace cornu {

using internal::LayerAccess;

namespace {

template <class Test>
bool holds_layer(const Layer& outer, const Test& test) {
  bool found = false;
  internal::for_each_layer(outer, [&](const Layer& layer) { found = found || test(layer); });
  return found;
}

bool is_stateful(const Layer& layer) {
  const auto* rnn = dynamic_cast<const RNN*>(&layer);
  return rnn != nullptr && rnn->stateful();
}

/// Whether it has weights that training may set from the batch, as BatchNormalization has.
bool keeps_statistics(const Layer& layer) {
  for (const auto& own : LayerAccess::state(layer).weights) {
    if (!own.can_train) return layer.trainable();
  }
  return false;
}

/// The part of the mask of `x` that concerns the wrapped layer. A mask of whole steps is only a
/// mask of rows to it, which matters to batch statistics alone.
Tensor inner_mask(const Tensor& x, bool has_statistics) {
  const Tensor mask = x.mask();
  if (!mask.defined() || mask.rank() < 2) return {};
  return mask.rank() > 2 || (has_statistics && x.rank() == 3) ? mask : Tensor();
}

Tensor folded(const Tensor& x) {
  if (!x.defined()) return {};
  return reshape(x, x.shape().without(0).with(0, x.shape()[0] * x.shape()[1]));
}

Tensor unfolded(const Tensor& y, const Shape& input) {
  if (!y.defined()) return {};
  if (y.rank() == 0 || y.shape()[0] != input[0] * input[1]) {
    internal::fail<ShapeError>(
        "the wrapped layer must keep the batch axis, of {} rows, but gave the shape {}.",
        input[0] * input[1], y.shape());
  }
  return reshape(y, y.shape().with(0, input[1]).inserted(0, input[0]));
}

/// One call, on steps that are taken for more rows.
Tensors call_folded(const Layer& layer, const Tensors& inputs, bool has_statistics) {
  Tensors rows;
  for (const Tensor& x : inputs) {
    rows.push_back(folded(x).with_mask(folded(inner_mask(x, has_statistics))));
  }
  const Shape& shape = inputs.front().shape();
  Tensors results = layer.outputs(rows);
  for (Tensor& y : results) y = unfolded(y, shape).with_mask(unfolded(y.mask(), shape));
  return results;
}

/// A call for each step, for a layer that one call changes for the next.
Tensors call_in_turn(const Layer& layer, const Tensors& inputs, bool has_statistics) {
  std::vector<Tensors> steps;
  for (const Tensor& x : inputs) {
    const Tensor mask = inner_mask(x, has_statistics);
    const Tensors slices = unstack(x, 1);
    steps.resize(slices.size());
    for (std::size_t t = 0; t < steps.size(); ++t) {
      steps[t].push_back(slices[t].with_mask(mask.defined() ? mask[{kAll, t}] : Tensor()));
    }
  }
  for (Tensors& step : steps) step = layer.outputs(step);
  Tensors results;
  for (std::size_t i = 0; i < steps.front().size(); ++i) {
    Tensors values, masks;
    for (const Tensors& step : steps) {
      values.push_back(step[i]);
      masks.push_back(step[i].mask());
    }
    results.push_back(stack(values, 1).with_mask(masks[0].defined() ? stack(masks, 1) : Tensor()));
  }
  return results;
}

}  // namespace

TimeDistributed::TimeDistributed(const AnyLayer& layer, const TimeDistributedOptions& options)
    : LayerOf(LayerOptions::from(options)), layer_(layer), keras2_rules_(options.keras2_rules) {
  check_options();
}

std::vector<Sublayer> TimeDistributed::sublayers() const {
  if (!layer_.has_value()) return {};
  return {{"layer", layer_}};
}

void TimeDistributed::describe(Fields& fields) {
  fields.required("layer", layer_);
  fields.check(layer_.has_value(), "layer", "a layer or a model", Config());
  if (fields.loading() || keras2_rules_) fields.option("cornu_keras2_rules", keras2_rules_);
}

Shape TimeDistributed::step_shape(const Shape& input) const {
  if (input.rank() < 3) {
    internal::fail<ShapeError>(
        "{} needs an input of shape (batch, steps, ...) and rank 3 or more, but got {}.\n"
        "Set return_sequences = true on a recurrent layer before it, or use the wrapped layer "
        "alone.",
        label(), input);
  }
  const Shape step = input.without(1);
  return holds_layer(*layer_, is_stateful) ? step : step.with(0, kAnySize);
}

void TimeDistributed::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  internal::refuse_initial_state(*this, options);
  const Shape& first = inputs.front().shape();
  for (const Tensor& x : inputs) {
    if (x.rank() < 3) step_shape(x.shape());
    for (const int axis : {0, 1}) {
      const std::int64_t size = x.shape()[axis];
      if (size == first[axis] || size == kAnySize || first[axis] == kAnySize) continue;
      internal::fail<ShapeError>(
          "{} needs inputs with the same batch size and steps, but got {} and {}.", label(), first,
          x.shape());
    }
  }
  if (built()) return;
  // So the wrapped layer checks, and is built for, the true shapes, whose sizes may be open.
  std::vector<internal::Spec> specs;
  specs.reserve(inputs.size());
  for (const Tensor& x : inputs) specs.push_back({step_shape(x.shape()), x.dtype()});
  layer_->outputs(internal::symbols_for({layer_, {}, {}, std::move(specs)}));
}

void TimeDistributed::build_all(const std::vector<Shape>& inputs) const {
  std::vector<Shape> steps = inputs;
  for (Shape& shape : steps) shape = step_shape(shape);
  LayerAccess::build(*layer_, steps);
}

Tensors TimeDistributed::call_all(const Tensors& inputs, const CallOptions& /*options*/) const {
  const bool has_statistics = training() && holds_layer(*layer_, keeps_statistics);
  const bool in_turn = (has_statistics && !keras2_rules_) || holds_layer(*layer_, is_stateful);
  Tensors results = in_turn && inputs.front().shape()[1] > 0
                        ? call_in_turn(*layer_, inputs, has_statistics)
                        : call_folded(*layer_, inputs, has_statistics);
  for (Tensor& result : results) result = with_result_mask(result, inputs.front().mask());
  return results;
}

/// `result` has the mask that the wrapped layer gave it.
Tensor TimeDistributed::with_result_mask(const Tensor& result, const Tensor& given) const {
  const bool has_own = result.mask().defined();
  if (has_own && (keras2_rules_ || (given.defined() && given.rank() > 2))) return result;
  if (has_own && !given.defined() &&
      !LayerAccess::state(*this).warned_of_lost_mask.exchange(true)) {
    internal::log_at(LogLevel::warning,
                     "{} does not pass on the mask that {} makes, so padding counts as data from "
                     "there on. An Embedding or a Masking needs no TimeDistributed.",
                     label(), LayerAccess::label(*layer_));
  }
  // A step counts if any part of it does.
  Tensor steps = given;
  while (steps.defined() && steps.rank() > 2) steps = any(steps, -1);
  return result.with_mask(steps);
}

bool TimeDistributed::works_step_by_step(int /*rank*/) const {
  return !holds_layer(*layer_, is_stateful);
}

RepeatVector::RepeatVector(Integer n, const LayerOptions& options) : LayerOf(options), n_(n) {
  check_options();
}

void RepeatVector::describe(Fields& fields) {
  fields.required("n", n_);
  fields.check(n_ > 0, "n", "at least 1", n_);
}

void RepeatVector::check_inputs(const Tensors& inputs, const CallOptions& /*options*/) const {
  if (inputs.front().rank() == 2) return;
  internal::fail<ShapeError>(
      "{} needs an input of shape (batch, features), but got {}.\n"
      "A recurrent layer before it must return its last step only.",
      label(), inputs.front().shape());
}

Tensor RepeatVector::call(const Tensor& x) const { return repeat(expand_dims(x, 1), n_, 1); }

}  // namespace cornu
