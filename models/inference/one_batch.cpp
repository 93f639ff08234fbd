// Inference on one batch: from a plan where there is one, and op by op otherwise.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_call.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/named_tensors.h>
#include <cornu/layers/internal/penalties.h>
#include <cornu/models/inference/internal/buffer_views.h>
#include <cornu/models/inference/internal/lane.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/training/internal/inputs.h>

namespace cornu {

using namespace internal;

namespace {

using Advice = PlanShelf::Advice;
constexpr std::string_view kInto = "predict_into";

/// A tensor with nothing attached, on storage that nothing else uses. An output may well be an
/// input or a layer's state under another name; only then is it copied.
Tensor sole_owner(Tensor& output) {
  Tensor plain = untracked_view(output, impl(output).layout);
  output = Tensor();
  const bool alone = impl(plain).storage.use_count() == 1;
  return alone && plain.is_contiguous() ? plain : plain.clone();
}

Tensors on_their_own(Tensors results) {
  for (Tensor& result : results) result = sole_owner(result).to(Device());
  return results;
}

Tensors call_model(const Model& model, const Tensors& x) {
  count_samples(x, "x");
  check_values_fit(model, x);
  const NoPenalties unrecorded;
  return model.predict_step(x);
}

Tensors by_position(const Model& model, const Tensors& x) {
  try {
    Tensors ordered = in_order(x, model.input_names(), "inputs");
    ordered.set_names({});
    return ordered;
  } catch (Error& error) {
    blame(model, error);
    throw;
  }
}

bool may_plan(const Model& model, PlanUse use) {
  // A subclass may have a predict_step of its own.
  if (use == PlanUse::implicit && ModelAccess::state(model).subclassed) return false;
  return model.backend() == &host_backend() && model.built() && may_replay() &&
         !LayerCall::in_progress();
}

/// One call's way to its plan.
class PlannedCall {
 public:
  PlannedCall(const Model& model, PlanUse use)
      : model_(model),
        use_(use),
        threads_(capped_context(LayerAccess::state(model).max_threads)),
        lane_(may_plan(model, use) ? ModelAccess::state(model).lanes.take() : nullptr) {
    if (lane_) lane_->inputs.clear();
  }

  void add_input(const Tensor& x) {
    if (!suits_plans(x)) lane_.reset();
    if (!lane_) return;
    lane_->inputs.push_back(view_of(x));
    const Tensor& mask = impl(x).mask;
    if (!mask.defined()) return;
    if (!suits_plans(mask) || lane_->inputs.size() >= kMaskBits) return lane_.reset();
    masks_ |= std::uint64_t{1} << lane_->inputs.size();
    lane_->inputs.push_back(view_of(mask));
  }
  void add_input(const InputBuffer& x) {
    if (x.tensor().defined()) return add_input(x.tensor());
    if (lane_) lane_->inputs.push_back(view_to_read(x));
  }

  Advice advice() {
    if (!lane_) return Advice::call;
    const PlanShelf::Finding found = lane_->shelf.find(lane_->inputs, use_, masks_);
    entry_ = &found.entry;
    return found.advice;
  }
  Plan& plan() const { return *entry_->plan; }

  Tensors record(const Tensors& x) {
    Tensors flat;
    for (const Tensor& input : x) {
      flat.push_back(input);
      if (input.mask().defined()) flat.push_back(input.mask());
    }
    RecordedCall recorded = record_plan(flat, use_, [&](const Tensors& copies) {
      Tensors inputs;
      for (std::size_t i = 0; i < copies.size(); ++i) {
        if (i < kMaskBits && (masks_ >> i & 1) != 0) {
          inputs.back() = inputs.back().with_mask(copies[i]);
        } else {
          inputs.push_back(copies[i]);
        }
      }
      return call_model(model_, inputs);
    });
    entry_->plan = std::move(recorded.plan);
    entry_->output_names = recorded.outputs.names();
    return on_their_own(std::move(recorded.outputs));
  }

  void set_inputs() const {
    for (std::size_t i = 0; i < lane_->inputs.size(); ++i) plan().set_input(i, lane_->inputs[i]);
  }
  Tensors make_outputs() const {
    Tensors results;
    results.reserve(plan().output_count());
    for (std::size_t i = 0; i < plan().output_count(); ++i) {
      const auto& [shape, dtype] = plan().output_spec(i);
      results.push_back(uninitialized(shape, dtype, host_backend()));
      plan().set_output(i, impl(results.back()).storage->data);
    }
    results.set_names(entry_->output_names);
    return results;
  }
  void set_outputs(std::span<const OutputBuffer> buffers) const {
    check_output_count(buffers.size(), plan().output_count(), kInto);
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      check_output(buffers[i], plan().output_spec(i).shape, i, kInto);
      const View view = view_to_write(buffers[i]);
      for (std::size_t j = 0; j < i; ++j) require_apart(view_to_write(buffers[j]), view, kInto);
      const auto meets = [&](const View& input) { return overlap(input, view); };
      plan().set_output(i, view, std::any_of(lane_->inputs.begin(), lane_->inputs.end(), meets));
    }
  }

  /// A kernel's error does not say which layer it is about, so the model is asked.
  template <class Inputs>
  void replay(const Inputs& inputs) const {
    try {
      set_inputs();
      plan().run();
    } catch (const Error&) {
      call_model(model_, inputs());
      throw;
    }
  }

 private:
  static constexpr std::size_t kMaskBits = 64;
  struct GiveBack {
    void operator()(Lane* lane) const { Lanes::give_back(lane); }
  };

  const Model& model_;
  PlanUse use_;
  ContextScope threads_;
  std::unique_ptr<Lane, GiveBack> lane_;
  /// A bit for each of the lane's inputs that is the mask of the one before.
  std::uint64_t masks_ = 0;
  PlanShelf::Entry* entry_ = nullptr;
};

}  // namespace

Tensors Model::predict_on_batch(const Tensors& x) const {
  if (!x.names().empty()) {
    return input_tensors().empty() ? on_their_own(call_model(*this, x))
                                   : predict_on_batch(by_position(*this, x));
  }
  PlannedCall call(*this, PlanUse::implicit);
  for (const Tensor& input : x) call.add_input(input);
  const Advice advice = call.advice();
  if (advice == Advice::call) return on_their_own(call_model(*this, x));
  if (advice == Advice::record) return call.record(x);

  forget_penalties();
  Tensors results = call.make_outputs();
  call.replay([&] { return x; });
  return results;
}

void Model::predict_into(const InputBuffers& x, const OutputBuffers& y) const {
  const auto inputs = [&] { return tensors_of(x.all()); };
  PlannedCall call(*this, PlanUse::requested);
  for (const InputBuffer& buffer : x.all()) call.add_input(buffer);
  const auto suits = [](const OutputBuffer& buffer) { return suits_plans(buffer); };
  const Advice advice =
      std::all_of(y.all().begin(), y.all().end(), suits) ? call.advice() : Advice::call;
  if (advice == Advice::call) {
    return store(on_their_own(call_model(*this, inputs())), y.all(), kInto);
  }
  if (advice == Advice::replay) {
    call.set_outputs(y.all());
    return call.replay(inputs);
  }
  const Tensors results = call.record(inputs());
  if (call.plan().refusal().empty()) {
    // The plan's first run gathers its scratch memory, so that the next call finds all it needs.
    call.set_outputs(y.all());
    call.set_inputs();
    call.plan().rehearse();
  }
  store(results, y.all(), kInto);
}

void Model::set_max_threads(int count) const {
  if (count < 0) fail("set_max_threads needs 1 or more, or 0 for no cap, but got {}.", count);
  LayerAccess::state(*this).max_threads = count;
  ++*LayerAccess::state(*this).revision;
}

int Model::max_threads() const { return LayerAccess::state(*this).max_threads; }

}  // namespace cornu
