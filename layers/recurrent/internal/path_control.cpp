#include <cornu/layers/recurrent/internal/path_control.h>

#include <utility>

#include <cornu/framework/internal/log.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>

namespace cornu::internal {

namespace {
thread_local PathSurvey* running = nullptr;
}

PathSurvey::PathSurvey(std::optional<Device> device, std::optional<Path> forced, bool training)
    : device_(device),
      forced_(forced),
      training_(training),
      enclosing_(std::exchange(running, this)) {}

PathSurvey::~PathSurvey() { running = enclosing_; }

PathSurvey* PathSurvey::active() { return running; }

void PathSurvey::note(const RNN& layer, BatchFacts batch) {
  RecurrentState& state = RecurrentAccess::state(layer);
  const ReasonContext context = reason_context(layer, device_.value_or(layer.device()), forced_);
  batch.training = training_;
  batch.tracking_depth = training_ ? 1 : 0;
  batch.device = context.device;
  batch.backend = context.backend;
  if (state.traits.is_traced() &&
      choose_path(state.traits, batch, context.forced).path == Path::fused) {
    batch.traceable =
        state.tracer.examine(layer.cell(), {batch.batch, batch.features, training_, true});
  }
  tallies_[&state].add(choose_path(state.traits, batch, context.forced));
  saw_padding_ = saw_padding_ || batch.mask != MaskKind::none;
}

const PathTally& PathSurvey::tally(const RNN& layer) {
  return tallies_[&RecurrentAccess::state(layer)];
}

ReasonContext reason_context(const RNN& layer, const Device& device, std::optional<Path> forced) {
  return {.device = device.kind(),
          .backend = device == layer.device() ? layer.backend() : nullptr,
          .forced = forced.value_or(RecurrentAccess::state(layer).forced),
          .refusal = RecurrentAccess::state(layer).tracer.refusal()};
}

void require_possible(const Layer& owner, const RNN& layer, const PathChoice& choice) {
  const bool strict = choice.has(Obstacle::cudnn_required);
  if (!strict && !choice.has(Obstacle::forced_in_vain)) return;
  ReasonContext context = reason_context(layer, layer.device());
  context.forced = choice.path;
  PathChoice against = choice;
  against.remove(Obstacle::forced_in_vain);
  against.remove(Obstacle::cudnn_required);
  fail("{} cannot take the {} path: {}.\nChange that, or leave {}.",
       detail::ObjectAccess::label(owner), choice.path,
       join(reasons_for(against, RecurrentAccess::state(layer).traits, context), ",\nand "),
       strict ? "use_cudnn unset" : "the path automatic");
}

void warn_of_leaving_cudnn(const Layer& owner, const RNN& layer, const PathChoice& choice) {
  RecurrentState& state = RecurrentAccess::state(layer);
  const bool intended = choice.has(Obstacle::forced) || state.traits.use_cudnn == false;
  // A ConvLSTM has no faster path to leave, and its convolutions are cuDNN's.
  if (state.traits.convolves) return;
  if (choice.path == Path::cudnn || intended || layer.device().kind() != DeviceKind::cuda) return;
  if (state.warned_of_leaving_cudnn.exchange(true)) return;
  log_at(LogLevel::warning,
         "{} leaves cuDNN for the slower {} path: {}.\nChange that, or set use_cudnn = false if "
         "it is meant.",
         detail::ObjectAccess::label(owner), choice.path,
         join(reasons_for(choice, state.traits, reason_context(layer, layer.device())), ",\nand "));
}

void require_path(const Layer& owner, const RNN& layer, Path path) {
  const BatchFacts mildest{.device = layer.device().kind(), .backend = layer.backend()};
  require_possible(owner, layer, choose_path(RecurrentAccess::state(layer).traits, mildest, path));
}

void force_path(const RNN& layer, Path path) {
  RecurrentState& state = RecurrentAccess::state(layer);
  if (state.forced.exchange(path) == path) return;
  state.tally.clear();
  ++*LayerAccess::state(layer).revision;
}

}  // namespace cornu::internal
