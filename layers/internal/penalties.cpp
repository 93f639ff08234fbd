#include <cornu/layers/internal/penalties.h>

#include <vector>

#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/step/trace.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_call.h>
#include <cornu/layers/internal/layer_state.h>

namespace cornu {

using namespace internal;

namespace {

struct Penalty {
  std::uint64_t layer;
  Tensor value;
};

constexpr std::string_view kAddsALoss = "adds to the loss";

thread_local std::vector<Penalty> penalties;
thread_local int muting_scopes = 0;

}  // namespace

void internal::forget_penalties() { penalties.clear(); }

void internal::note_penalty(const Layer& layer, const Tensor& penalty) {
  if (StepTrace::refuse(kAddsALoss)) return;
  if (!NoPenalties::active() && !is_placeholder(penalty))
    penalties.push_back({LayerAccess::state(layer).id, widened(penalty)});
}

NoPenalties::NoPenalties() { ++muting_scopes; }
NoPenalties::~NoPenalties() { --muting_scopes; }
bool NoPenalties::active() { return muting_scopes > 0; }

void Layer::add_loss(const Tensor& loss) const {
  if (!LayerCall::in_progress()) {
    fail<StateError>(
        "{} can only add a loss inside call. For a penalty on a weight, give add_weight a "
        "regularizer.",
        label());
  }
  if (StepTrace::refuse(kAddsALoss)) return;
  const bool by_rows = active_shard() != nullptr && active_shard()->spans(loss);
  note_penalty(*this, by_rows ? scaled_to_batch(sum(loss)) : sum(loss));
}

Tensors Layer::losses() const {
  Tensors all;
  if (!penalties.empty()) {
    for_each_layer(*this, [&](const Layer& layer) {
      for (const Penalty& penalty : penalties) {
        if (penalty.layer == layer.state_->id) all.push_back(penalty.value);
      }
    });
  }
  for (const Weight& weight : trainable_weights()) {
    if (weight.regularizer().has_value()) all.push_back(widened((*weight.regularizer())(weight)));
  }
  return all;
}

}  // namespace cornu
