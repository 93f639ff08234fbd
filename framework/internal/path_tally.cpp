#include <cornu/framework/internal/path_tally.h>

#include <algorithm>

#include <cornu/framework/internal/backend.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/recurrent_op.h>

namespace cornu::internal {

namespace {

/// A share of the batches goes between the two parts.
struct Reason {
  std::string fact;
  std::string consequence = {};
};

std::size_t position_of(Path path) {
  return std::find(kPaths.begin(), kPaths.end(), path) - kPaths.begin();
}

std::string shown(const NamedActivation& activation) {
  return activation.name.empty() ? "a function" : text("\"{}\"", activation.name);
}

std::string backend_reason(Path path, const RecurrentTraits& layer, const Backend* backend) {
  for (const bool differentiating : {false, true}) {
    if (backend == nullptr) break;
    const auto reason = backend->declines_recurrent(
        path, layer.spec(), recurrent_kernel_dtype(layer.dtype), differentiating);
    if (reason) return *reason;
  }
  return {};
}

const char* library_activations(Path library, CellKind cell) {
  if (cell != CellKind::simple_rnn) return "\"tanh\"";
  return library == Path::cudnn ? R"("tanh" or "relu")" : R"("tanh", "relu" or "sigmoid")";
}

Reason word(Obstacle obstacle, const RecurrentTraits& layer, const ReasonContext& context) {
  const bool strict = layer.use_cudnn == true && context.forced == Path::automatic;
  const Path path = library_path(context.device, strict ? Path::cudnn : context.forced);
  const char* const library = path == Path::cudnn ? "cuDNN" : "oneDNN";
  const auto needs = [&](const char* value) { return text("{} needs {}", library, value); };
  switch (obstacle) {
    case Obstacle::forced:
      return {text("the path is set to {}", context.forced)};
    case Obstacle::forced_in_vain:
      return {text("the path is set to {}, which fails", context.forced)};
    case Obstacle::cudnn_required:
      return {"use_cudnn is true, which fails"};
    case Obstacle::device:
      return path == Path::cudnn ? Reason{"the device is cpu", needs("a GPU")}
                                 : Reason{"the device is cuda", needs("the CPU")};
    case Obstacle::fused_is_faster:
      return {"fused is the fastest path on the CPU"};
    case Obstacle::custom_cell:
      return {text("cell is a {}", layer.custom_cell),
              text("{} has only the built-in cells", library)};
    case Obstacle::convolution:
      return {"the cell is a convolution", "no other path has those"};
    case Obstacle::unroll:
      return {"unroll is true", "every other path needs false"};
    case Obstacle::second_derivative:
      return {"the gradient is itself differentiated",
              "only the path of unroll = true allows that"};
    case Obstacle::untraceable:
      return {"the cell's step " + context.refusal, "such a step cannot be traced"};
    case Obstacle::backend_declines_fused:
      return {"the backend declines the fused loop",
              backend_reason(Path::fused, layer, context.backend)};
    case Obstacle::use_cudnn:
      return {"use_cudnn is false"};
    case Obstacle::steps:
      return {text("the input has more than {} steps", kMostCudnnSteps),
              "cut it up, and pass the state on with stateful or initial_state"};
    case Obstacle::elements:
      return {"batch_size times the steps and the features or units is 2^30 or more",
              "cuDNN needs a smaller batch"};
    case Obstacle::activation:
      return {"activation is " + shown(layer.activation),
              needs(library_activations(path, layer.cell))};
    case Obstacle::recurrent_activation:
      return {"recurrent_activation is " + shown(layer.recurrent_activation), needs("\"sigmoid\"")};
    case Obstacle::reset_after:
      return {"reset_after is false", needs("true")};
    case Obstacle::dropout:
      return {text("dropout is {}", layer.dropout), needs("0")};
    case Obstacle::recurrent_dropout:
      return {text("recurrent_dropout is {}", layer.recurrent_dropout), needs("0")};
    case Obstacle::dtype:
      return {text("dtype is {}", layer.dtype), needs("float32 or less")};
    case Obstacle::any_mask:
      return {"the mask has padding", text("{} cannot skip steps", library)};
    case Obstacle::left_padding:
      return {"the mask has padding on the left", "pad with padding = \"post\""};
    case Obstacle::mask_holes:
      return {"the mask has holes", needs("all padding on the right")};
    case Obstacle::backend_declines_library:
      break;
  }
  return {text("the backend declines {}", library), backend_reason(path, layer, context.backend)};
}

}  // namespace

void PathTally::add(const PathChoice& choice) {
  paths_[position_of(choice.path)].fetch_add(1, std::memory_order_relaxed);
  for (std::size_t i = 0; i < kObstacleCount; ++i) {
    if (choice.obstacles[i]) obstacles_[i].fetch_add(1, std::memory_order_relaxed);
  }
}

void PathTally::clear() {
  for (auto& count : paths_) count = 0;
  for (auto& count : obstacles_) count = 0;
}

std::int64_t PathTally::batches() const {
  std::int64_t total = 0;
  for (const auto& count : paths_) total += count;
  return total;
}

std::int64_t PathTally::batches_on(Path path) const { return paths_[position_of(path)]; }

std::int64_t PathTally::batches_with(Obstacle obstacle) const {
  return obstacles_[static_cast<std::size_t>(obstacle)];
}

std::vector<std::string> PathTally::reasons(const RecurrentTraits& layer,
                                            const ReasonContext& context) const {
  const std::int64_t total = batches();
  std::vector<std::string> reasons;
  for (std::size_t i = 0; i < kObstacleCount; ++i) {
    const auto obstacle = static_cast<Obstacle>(i);
    const std::int64_t count = batches_with(obstacle);
    if (count == 0) continue;
    Reason reason = word(obstacle, layer, context);
    if (count < total) {
      const bool is_rate = obstacle == Obstacle::dropout || obstacle == Obstacle::recurrent_dropout;
      reason.fact += text("{} in {} of {} batches", is_rate ? ", which acts" : "", count, total);
    }
    reasons.push_back(reason.consequence.empty() ? reason.fact
                                                 : reason.fact + "; " + reason.consequence);
  }
  return reasons;
}

std::vector<std::string> reasons_for(const PathChoice& choice, const RecurrentTraits& layer,
                                     const ReasonContext& context) {
  PathTally tally;
  tally.add(choice);
  return tally.reasons(layer, context);
}

}  // namespace cornu::internal
