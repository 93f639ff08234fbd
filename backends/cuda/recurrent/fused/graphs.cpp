#include <cornu/backends/cuda/recurrent/fused/graphs.h>

#include <algorithm>

namespace cornu::internal::cuda::fused {
namespace {

GraphExec capture(cudaStream_t stream, const LoopGraphs::QueueSteps& queue, int steps) {
  // Thread-local, so that the program's other threads may go on using CUDA as they like.
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
  Graph graph;
  try {
    queue(steps);
  } catch (...) {
    // A stream that is left capturing is of no more use.
    static_cast<void>(cudaStreamEndCapture(stream, Into(graph)));
    static_cast<void>(cudaGetLastError());
    throw;
  }
  check(cudaStreamEndCapture(stream, Into(graph)), "cudaStreamEndCapture");
  GraphExec runnable;
  check(cudaGraphInstantiate(Into(runnable), graph.get(), 0), "cudaGraphInstantiate");
  return runnable;
}

}  // namespace

void* LoopGraphs::workspace(Context& context, std::size_t bytes) {
  if (bytes > workspace_.size()) {
    *this = {};
    workspace_ = context.buffer(bytes);
  }
  return workspace_.data();
}

void LoopGraphs::run(Context& context, const Key& key, std::int64_t steps,
                     const QueueSteps& queue) {
  const auto found =
      std::find_if(loops_.begin(), loops_.end(), [&](const Loop& loop) { return loop.key == key; });
  if (found != loops_.end()) {
    loops_.splice(loops_.begin(), loops_, found);
  } else {
    // The first step starts cuBLAS and loads the kernels, which a capture forbids.
    queue(1);
    --steps;
    if (loops_.size() == kMostLoops) loops_.pop_back();
    loops_.push_front({key, {}});
  }
  for (std::size_t i = 0; i < kChunks.size(); ++i) {
    GraphExec& graph = loops_.front().graphs[i];
    for (; steps >= kChunks[i]; steps -= kChunks[i]) {
      if (!graph) graph = capture(context.stream(), queue, kChunks[i]);
      check(cudaGraphLaunch(graph.get(), context.stream()), "cudaGraphLaunch");
    }
  }
  if (steps > 0) queue(static_cast<int>(steps));
}

}  // namespace cornu::internal::cuda::fused
