#include <cornu/layers/internal/layer_call.h>

#include <algorithm>
#include <optional>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/profiling.h>
#include <cornu/framework/internal/registry.h>
#include <cornu/framework/internal/step/trace.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/call_watcher.h>
#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/mask_nodes.h>
#include <cornu/layers/internal/named_tensors.h>
#include <cornu/layers/internal/node.h>
#include <cornu/layers/internal/penalties.h>
#include <cornu/layers/internal/symbolic_call.h>

namespace cornu::internal {

namespace {

thread_local LayerCall* innermost = nullptr;

/// Moves `x` only if it lies on another GPU. Ids and masks are best left on the host, where they
/// can be checked without a wait; an op that needs them on the device uploads them.
Tensor within_reach(const Tensor& x, const Device& device) {
  return !x.defined() || x.device() == Device() ? x : x.to(device);
}

bool is_symbolic_call(const Tensors& inputs, const CallOptions& options) {
  const Tensors all = arguments_of(inputs, options);
  if (inputs.empty() ||
      !std::all_of(all.begin(), all.end(), [](const Tensor& x) { return x.defined(); })) {
    fail("a call needs an input, and every tensor given to it must be defined.");
  }
  return std::any_of(all.begin(), all.end(), [](const Tensor& x) { return x.is_symbolic(); });
}

bool will_compute(const Tensors& inputs) {
  return !inputs.empty() && inputs[0].defined() && !is_placeholder(inputs[0]);
}

/// As in Keras, a mask for steps may have a last axis of size 1.
Tensor masked(const Tensor& x, const Tensor& mask) {
  const bool has_spare_axis =
      x.rank() > 2 && mask.rank() == x.rank() && mask.shape().back() == 1 && x.shape().back() != 1;
  return x.with_mask(has_spare_axis ? squeeze(mask, -1) : mask);
}

/// Their own names, or else "input_1", "input_2" and so on.
std::vector<std::string> names_or_numbers(const Tensors& tensors) {
  std::vector<std::string> names = tensors.names();
  while (names.size() < tensors.size()) names.push_back(text("input_{}", names.size() + 1));
  return names;
}

}  // namespace

LayerCall::LayerCall(const Layer& layer, std::optional<bool> training)
    : layer_(layer),
      state_(*layer.state_),
      caller_(std::exchange(innermost, this)),
      // An op is no sublayer, so `to` does not move it: it runs where its model does.
      backend_(caller_ != nullptr && is_auxiliary(layer) ? caller_->backend_ : *state_.backend),
      training_(training || caller_ == nullptr ? training : caller_->training_) {}

LayerCall::~LayerCall() { innermost = caller_; }

bool LayerCall::training() { return given_training().value_or(false); }

std::optional<bool> LayerCall::given_training() {
  return innermost != nullptr ? innermost->training_ : std::nullopt;
}

bool LayerCall::in_progress() { return innermost != nullptr; }

const Layer* LayerCall::running_layer() {
  return innermost == nullptr ? nullptr : &innermost->layer_;
}

Tensors LayerCall::run(const Tensors& inputs, const CallOptions& options) {
  if (caller_ == nullptr) forget_penalties();
  const BackendScope scope(backend_);
  ProfileSpan span;
  if (profiling() && will_compute(inputs) && !is_auxiliary(layer_))
    span.open_layer(layer_.name(), backend_);
  std::unique_lock lock(state_.first_call, std::defer_lock);
  if (!state_.called) lock.lock();
  first_ = !state_.called;
  if (is_recording_plan()) {
    plan_depends_on(state_.revision);
    if (!is_builtin(layer_)) note_user_code();
  }
  if (!state_.is_model) return run_in_order(inputs, options);

  const ContextScope threads(capped_context(state_.max_threads));
  const std::vector<std::string>& names = state_.input_names;
  Tensors ordered = names.empty() ? inputs : in_order(inputs, names, "inputs");
  if (ordered.size() == names.size()) ordered.set_names(names);
  return run_in_order(ordered, options);
}

Tensors LayerCall::run_in_order(const Tensors& inputs, const CallOptions& options) {
  const bool symbolic = is_symbolic_call(inputs, options);
  refuse_unused_keywords(options);
  layer_.check_inputs(inputs, options);
  if (!state_.built) {
    std::vector<Shape> shapes;
    for (const Tensor& input : inputs) shapes.push_back(input.shape());
    build(shapes);
  }
  join_caller();
  Tensors results = symbolic ? trace(inputs, options) : compute(inputs, options);
  if (first_) finish_first_call(inputs, results);
  if (state_.is_model) name_results(results);
  CallWatcher::tell(layer_, inputs, results);
  return results;
}

void LayerCall::name_results(Tensors& results) const {
  if (results.names().empty() && results.size() == state_.output_names.size())
    results.set_names(state_.output_names);
}

void LayerCall::refuse_unused_keywords(const CallOptions& options) const {
  const auto require = [&](bool given, std::string_view keyword) {
    if (given && keyword != "mask" && !layer_.takes_keyword(keyword))
      fail("{} takes no {}, which is for attention layers.", layer_.label(), keyword);
  };
  for (const auto& [name, field] : kTensorKeywords) require((options.*field).defined(), name);
  for (const auto& [name, field] : kFlagKeywords) require(options.*field, name);
}

void LayerCall::build(const std::vector<Shape>& shapes) {
  const std::lock_guard lock(state_.first_call);
  if (state_.built) return;
  const BackendScope scope(*state_.backend);
  const RandomStreamScope draws(false);  // Initializers draw for real, even inside a probe.
  const StepTrace::Pause untraced;
  const bool was_first = std::exchange(first_, true);
  const std::size_t weight_count = state_.weights.size();
  try {
    layer_.build_all(shapes);
  } catch (...) {
    state_.weights.resize(weight_count);  // So that another try starts afresh.
    throw;
  }
  first_ = was_first;
  state_.built_shapes = shapes;
  state_.built = true;
}

/// Makes this layer a sublayer of the one that calls it, so that its weights train and are saved.
void LayerCall::join_caller() const {
  if (caller_ == nullptr || (!caller_->first_ && !first_) || is_auxiliary(layer_)) return;
  bool known = false;
  for_each_layer(caller_->layer_, [&](const Layer& other) { known = known || other.is(layer_); });
  if (known) return;
  if (caller_->first_) {
    caller_->state_.sublayers.push_back({"", layer_});
  } else if (!layer_.weights().empty()) {
    fail<StateError>(
        "its weights would never train, as {} did not use it on its first call. Make it a member, "
        "and give it to add_layer in build.",
        caller_->layer_.label());
  }
}

void LayerCall::finish_first_call(const Tensors& inputs, const Tensors& results) const {
  if (state_.is_model && state_.input_names.empty()) {
    state_.input_names = names_or_numbers(inputs);
    state_.output_names = results.names();
  }
  for (const Tensor& result : results)
    state_.first_results.push_back({result.shape(), result.dtype()});
  for (const Tensor& input : inputs) state_.first_inputs.push_back({input.shape(), input.dtype()});
  // A loaded file has a flag for each sublayer already.
  if (!state_.trainable && !DeferredWeights::active()) layer_.set_trainable(false);
  state_.called = true;
}

Tensor LayerCall::prepare(const Tensor& input) const {
  const Device device = backend_.device();
  const bool converts = layer_.casts_inputs() && is_floating(input.dtype());
  const Tensor values =
      converts ? cast(input, layer_.compute_dtype()).to(device) : within_reach(input, device);
  // A mask that was made on a GPU is read once here, and not by each layer after this one.
  const Tensor given = input.mask();
  const bool has_values = given.defined() && !is_placeholder(given);
  const Tensor mask = has_values ? within_reach(given, Device()) : given;
  const bool same_mask = !given.defined() || &impl(mask) == &impl(given);
  return &impl(values) == &impl(input) && same_mask ? input : values.with_mask(mask);
}

Tensors LayerCall::compute(const Tensors& inputs, const CallOptions& options) const {
  Tensors prepared = inputs;
  if (options.mask.defined()) prepared[0] = masked(prepared[0], options.mask);
  for (Tensor& input : prepared) input = prepare(input);
  CallOptions settled = options;
  settled.training = training_;
  for_each_tensor(settled,
                  [&](Tensor& tensor) { tensor = within_reach(tensor, backend_.device()); });
  const Tensor mask = prepared[0].mask();
  const AutocastScope autocast(state_.dtype.compute_dtype() != state_.dtype.variable_dtype());
  Tensors results = layer_.call_all(prepared, settled);
  finish_results(mask, results);
  return results;
}

void LayerCall::finish_results(const Tensor& mask, Tensors& results) const {
  if (results.empty()) fail<StateError>("call returned no tensor.");
  bool mask_lost = mask.defined() && !layer_.uses_mask();
  for (Tensor& result : results) {
    if (!result.defined()) fail<StateError>("call returned an undefined tensor.");
    if (mask.defined() && layer_.supports_masking() && !result.mask().defined())
      result = result.with_mask(mask);
    mask_lost = mask_lost && !result.mask().defined();
    if (state_.activity_regularizer.has_value() && !NoPenalties::active()) {
      const std::int64_t rows = result.rank() > 0 ? result.shape().front() : 1;
      if (rows > 0) note_penalty(layer_, (*state_.activity_regularizer)(widened(result)) / rows);
    }
  }
  if (mask_lost && !state_.warned_of_lost_mask.exchange(true) && layer_.sublayers().empty()) {
    log_at(LogLevel::warning,
           "{} was given a mask that it neither uses nor passes on, so padding counts as data from "
           "there on. Give later layers the mask with {{.mask = ...}} if they need it.",
           layer_.label());
  }
}

Tensors LayerCall::trace(const Tensors& inputs, const CallOptions& options) {
  const RandomStreamScope draws(true);
  return symbolic_call(layer_, inputs, options,
                       [&](const Tensors& stand_ins, const CallOptions& probed, bool training) {
                         training_ = training;
                         return compute(stand_ins, probed);
                       });
}

bool is_builtin(const Layer& layer) {
  const std::optional<RegisteredClass> entry = find_class(typeid(layer));
  return entry ? entry->builtin : is_auxiliary(layer);
}

void blame(const Layer& layer, Error& error) {
  const std::string label = LayerAccess::label(layer);
  if (!std::string_view(error.what()).starts_with(label)) error.add_context(label);
}

}  // namespace cornu::internal
