#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include <cornu/framework/internal/path_choice.h>

namespace cornu::internal {

/// The paths that can run, from the most specialised to the most general.
inline constexpr std::array kPaths = {Path::cudnn, Path::onednn, Path::fused, Path::unrolled};

/// What the words of a reason depend on, besides the layer.
struct ReasonContext {
  DeviceKind device = DeviceKind::cpu;
  const Backend* backend = nullptr;
  Path forced = Path::automatic;
  std::string refusal = {};  ///< What the step does that cannot be traced.
};

/// Counts a layer's choices, without a lock, and puts them into words when asked.
class PathTally {
 public:
  void add(const PathChoice& choice);
  void clear();

  std::int64_t batches() const;
  std::int64_t batches_on(Path path) const;
  std::int64_t batches_with(Obstacle obstacle) const;
  /// One for each obstacle that was met, saying in how many batches unless that is all.
  std::vector<std::string> reasons(const RecurrentTraits& layer,
                                   const ReasonContext& context) const;

 private:
  std::array<std::atomic<std::int64_t>, kPaths.size()> paths_ = {};
  std::array<std::atomic<std::int64_t>, kObstacleCount> obstacles_ = {};
};

/// The reasons for one choice.
std::vector<std::string> reasons_for(const PathChoice& choice, const RecurrentTraits& layer,
                                     const ReasonContext& context);

}  // namespace cornu::internal
