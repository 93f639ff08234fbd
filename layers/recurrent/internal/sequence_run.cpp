#include <cornu/layers/recurrent/internal/sequence_run.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/profiling.h>
#include <cornu/framework/internal/tape.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/recurrent/internal/path_control.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/layers/recurrent/internal/stages.h>
#include <cornu/layers/recurrent/internal/traced_loop.h>
#include <cornu/layers/recurrent/internal/unrolled_loop.h>

namespace cornu::internal {

namespace {

RecurrentState& state_of(const Direction& direction) {
  return RecurrentAccess::state(direction.layer);
}

void append(Tensors& to, const Tensors& more) { to.insert(to.end(), more.begin(), more.end()); }

/// One call of directions whose traits are equal, so that one path suits them all.
class MatchedRun {
 public:
  MatchedRun(const Layer& owner, std::span<const Direction> directions, const Tensor& x)
      : owner_(owner),
        directions_(directions),
        traits_(state_of(directions[0]).traits),
        x_(cast(x, traits_.dtype)) {
    for (std::size_t d = 0; d < directions.size(); ++d) prepare(d);
    // A plan serves every mask, so it takes each for the worst.
    const bool for_plan = is_recording_plan() && joins_plan();
    mask_kind_ = for_plan && x.mask().defined() ? MaskKind::holes : classify_mask(x.mask());
    if (mask_kind_ != MaskKind::none) mask_ = x.mask();
  }

  SequenceResult run() {
    const Path path = decide();
    if (profiling() && !is_placeholder(x_)) note_profiled_path(path);
    SequenceResult result;
    if (traced_) {
      result = {traced_->output, traced_->states};
    } else {
      result = path == Path::unrolled || traits_.is_traced() ? run_steps() : run_kernel(path);
    }
    if (!is_placeholder(x_) && PathSurvey::active() == nullptr) carry(result.states);
    for (Tensor& output : result.outputs) output = cast(output, owner_.compute_dtype());
    for (Tensor& state : result.states) state = cast(state, owner_.compute_dtype());
    return result;
  }

 private:
  void prepare(std::size_t d) {
    const Direction& direction = directions_[d];
    Tensors& states = initial_states_[d];
    for (const Tensor& state : direction.initial_state) {
      states.push_back(cast(state, traits_.dtype));
    }
    // A placeholder's batch size may be a stand-in, which the carried states would not fit.
    if (states.empty() && direction.layer.stateful() && !is_placeholder(x_)) {
      states = state_of(direction).carried.to_go_on_from(direction.layer.cell());
    }
    if (traits_.is_traced()) return;

    RecurrentOperands& operands = operands_[d];
    operands = RecurrentAccess::weights_of(direction.layer.cell());
    operands.reverse = direction.layer.go_backwards();
    operands.flip_output = direction.flip_output;
    if (!states.empty()) operands.initial_h = states[0];
    if (states.size() > 1) operands.initial_c = states[1];
  }

  int depth() const {
    // A step may read any tensor at all.
    if (traits_.is_traced()) return open_tapes();
    const auto& [a, b] = operands_;
    return tracking_depth({x_, a.kernel, a.recurrent_kernel, a.bias, a.initial_h, a.initial_c,
                           b.kernel, b.recurrent_kernel, b.bias, b.initial_h, b.initial_c});
  }

  BatchFacts facts() const {
    const RNN& layer = directions_[0].layer;
    return {.batch = x_.shape()[0],
            .steps = x_.shape()[1],
            .features = x_.shape()[2],
            .mask = mask_kind_,
            .training = RecurrentAccess::training(),
            .tracking_depth = depth(),
            .device = layer.device().kind(),
            .backend = layer.backend()};
  }

  /// Tells the plan that is being recorded what the call depends on, or why it cannot be in one.
  bool joins_plan() const {
    for (const Direction& direction : directions_) {
      plan_depends_on(LayerAccess::state(direction.layer).revision);
    }
    if (state_of(directions_[0]).forced == Path::onednn) abandon_plan("is set to the onednn path");
    return is_recording_plan();
  }

  void count(const PathChoice& choice) const {
    if (!is_recording_plan()) {
      for (const Direction& direction : directions_) state_of(direction).tally.add(choice);
      return;
    }
    // Each replay counts too, by the mask that it has.
    BatchFacts unpadded = facts();
    unpadded.mask = MaskKind::none;
    unpadded.traceable = !choice.has(Obstacle::untraceable);
    const PathChoice plain = choose_path(traits_, unpadded, state_of(directions_[0]).forced);
    const Tensor mask = mask_.defined() ? contiguous(mask_) : mask_;
    for (const Direction& direction : directions_) {
      run_on_host(
          mask, {}, [layer = direction.layer, choice, plain](const View& keeps, const View&) {
            const bool* const end = keeps.as<bool>() + (keeps.present() ? keeps.shape.count() : 0);
            const bool is_padded = std::find(keeps.as<const bool>(), end, false) != end;
            RecurrentAccess::state(layer).tally.add(is_padded ? choice : plain);
          });
    }
  }

  /// Whether a step can be traced is only found by trying, so a traced call is made here.
  PathChoice choose(BatchFacts batch, Path forced) {
    const PathChoice choice = choose_path(traits_, batch, forced);
    const bool goes_fused = choice.path == Path::fused && !choice.has(Obstacle::forced_in_vain);
    if (!goes_fused || !traits_.is_traced() || is_placeholder(x_)) return choice;
    const Direction& only = directions_[0];
    if (profiling()) note_profiled_path(Path::fused);
    traced_ = run_traced(only.layer, x_, mask_, initial_states_[0], only.flip_output);
    batch.traceable = traced_.has_value();
    return choose_path(traits_, batch, forced);
  }

  /// For a call that is only made to find shapes or paths, and so must not be refused.
  Path possible_path(const BatchFacts& batch) {
    const PathChoice choice = choose(batch, Path::automatic);
    return choice.has(Obstacle::cudnn_required) ? Path::unrolled : choice.path;
  }

  /// Chooses the path, and counts the batch.
  Path decide() {
    // With nothing to compute there is nothing to choose, and no backend may see an empty view.
    if (x_.size() == 0) return Path::unrolled;
    const RNN& layer = directions_[0].layer;
    const BatchFacts batch = facts();
    if (PathSurvey* survey = PathSurvey::active()) {
      for (const Direction& direction : directions_) survey->note(direction.layer, batch);
      return possible_path(batch);
    }
    if (is_placeholder(x_)) return possible_path(batch);

    const PathChoice choice = choose(batch, state_of(directions_[0]).forced);
    require_possible(owner_, layer, choice);
    warn_of_leaving_cudnn(owner_, layer, choice);
    count(choice);
    return choice.path;
  }

  SequenceResult run_steps() const {
    SequenceResult result;
    for (std::size_t d = 0; d < directions_.size(); ++d) {
      const CellOutput pass = run_unrolled(directions_[d].layer, x_, mask_, initial_states_[d],
                                           directions_[d].flip_output);
      result.outputs.push_back(pass.output);
      append(result.states, pass.states);
    }
    return result;
  }

  SequenceResult run_kernel(Path path) {
    for (std::size_t d = 0; d < directions_.size() && !is_placeholder(x_); ++d) {
      RecurrentAccess::draw_dropout(directions_[d].layer.cell(), x_.shape()[0], operands_[d]);
    }
    Tensors results =
        recurrent(path, traits_.spec(), x_, mask_, {operands_.data(), directions_.size()});
    const Tensor output = results.front();
    results.erase(results.begin());
    return {output, std::move(results)};
  }

  void carry(const Tensors& states) const {
    const auto count = static_cast<std::ptrdiff_t>(states.size() / directions_.size());
    auto first = states.begin();
    for (const Direction& direction : directions_) {
      if (direction.layer.stateful()) {
        state_of(direction).carried.keep(std::vector<Tensor>(first, first + count));
      }
      first += count;
    }
  }

  const Layer& owner_;
  std::span<const Direction> directions_;
  const RecurrentTraits& traits_;
  Tensor x_;
  MaskKind mask_kind_ = MaskKind::none;
  Tensor mask_;
  std::array<Tensors, 2> initial_states_;
  std::array<RecurrentOperands, 2> operands_;
  std::optional<CellOutput> traced_;
};

bool match(const RecurrentState& a, const RecurrentState& b) {
  return !a.traits.is_traced() && a.traits == b.traits && a.forced == b.forced;
}

}  // namespace

SequenceResult run_sequence(const Layer& owner, std::span<const Direction> directions,
                            const Tensor& x) {
  if (directions.size() == 1 && !state_of(directions[0]).stages.empty()) {
    return run_stages(owner, directions[0], x);
  }
  if (directions.size() == 1 || match(state_of(directions[0]), state_of(directions[1]))) {
    return MatchedRun(owner, directions, x).run();
  }
  SequenceResult result = run_sequence(owner, directions.first(1), x);
  const SequenceResult second = run_sequence(owner, directions.last(1), x);
  append(result.outputs, second.outputs);
  append(result.states, second.states);
  return result;
}

}  // namespace cornu::internal
