#pragma once

#include <map>
#include <optional>

#include <cornu/framework/internal/path_tally.h>
#include <cornu/layers/recurrent/rnn.h>

namespace cornu::internal {

struct RecurrentState;

/// While it lives, recurrent layers on this thread tell it the paths that they would take. They
/// still compute, on the automatic path, but their states and their own counts stay as they are.
class PathSurvey {
 public:
  PathSurvey(std::optional<Device> device, std::optional<Path> forced, bool training);
  PathSurvey(const PathSurvey&) = delete;
  PathSurvey& operator=(const PathSurvey&) = delete;
  ~PathSurvey();

  /// The one on this thread, or nullptr.
  static PathSurvey* active();

  void note(const RNN& layer, BatchFacts batch);
  const PathTally& tally(const RNN& layer);
  /// Whether any layer got a mask with padding.
  bool saw_padding() const { return saw_padding_; }

 private:
  std::optional<Device> device_;
  std::optional<Path> forced_;
  bool training_;
  bool saw_padding_ = false;
  std::map<const RecurrentState*, PathTally> tallies_;
  PathSurvey* enclosing_;
};

/// For the reasons of `layer` on `device`, which need not be its own; nor need the forced path.
ReasonContext reason_context(const RNN& layer, const Device& device,
                             std::optional<Path> forced = {});

/// Throws, naming `owner` and giving the reasons, if `choice` is a forced path that cannot be
/// taken.
void require_possible(const Layer& owner, const RNN& layer, const PathChoice& choice);

/// Warns, once for each layer, if `choice` is not cuDNN on a GPU and the user did not ask for that.
void warn_of_leaving_cudnn(const Layer& owner, const RNN& layer, const PathChoice& choice);

/// Throws, giving the reasons, if no batch at all would let `layer` take `path`.
void require_path(const Layer& owner, const RNN& layer, Path path);

/// Forces `path` on `layer`, and starts its counts again.
void force_path(const RNN& layer, Path path);

}  // namespace cornu::internal
