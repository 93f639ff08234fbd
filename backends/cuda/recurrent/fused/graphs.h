#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <list>

#include <cornu/backends/cuda/context.h>

namespace cornu::internal::cuda::fused {

/// One device's captured loops. A graph fixes its addresses, so it holds only those of a workspace
/// that all loops share; the rest of a call, its step number included, is read from there. The same
/// few graphs therefore serve every batch, whatever its length, mask and memory.
class LoopGraphs {
 public:
  /// Whatever decides which work a step queues.
  using Key = std::array<std::int64_t, 7>;
  /// Queues so many steps, and moves the step number on. It must not allocate or wait.
  using QueueSteps = std::function<void(int count)>;

  /// Scratch memory for one call.
  void* workspace(Context& context, std::size_t bytes);
  void run(Context& context, const Key& key, std::int64_t steps, const QueueSteps& queue);

 private:
  /// How many steps a graph holds. What is left over is queued step by step.
  static constexpr std::array<int, 2> kChunks = {16, 4};
  static constexpr std::size_t kMostLoops = 64;

  struct Loop {
    Key key;
    std::array<GraphExec, kChunks.size()> graphs;
  };

  Buffer workspace_;
  std::list<Loop> loops_;  ///< The last one used is first.
};

}  // namespace cornu::internal::cuda::fused
