#pragma once

#include <algorithm>
#include <cstdint>

#include <cornu/framework/internal/float_mode.h>

namespace cornu::internal::cpu {

/// How many threads a kernel may use from here: `usable_threads()`, or 1 inside a task.
int thread_count();

/// False where a call must neither allocate nor lock, as oneDNN does.
bool may_use_onednn();

/// The untyped form of `parallel_tasks`.
void run_tasks(std::int64_t count, void (*run)(const void*, std::int64_t), const void* context);

/// Calls `function(task)` for each task in [0, count). With n threads, tasks t, t + n and so on
/// run in turn and share one Scratch. Those of a thread that is late are taken by the caller, so no
/// task may wait for another. One task wakes no thread. If tasks throw, the lowest one's exception
/// is thrown from here.
template <class Function>
void parallel_tasks(std::int64_t count, const Function& function) {
  const auto run = [](const void* context, std::int64_t task) {
    (*static_cast<const Function*>(context))(task);
  };
  run_tasks(count, run, &function);
}

/// Into how many parts of at least `grain` to split `total`: at least 1, and at most one a thread.
inline std::int64_t part_count(std::int64_t total, std::int64_t grain) {
  grain = std::max<std::int64_t>(grain, 1);
  return total < 2 * grain ? 1 : std::min<std::int64_t>(total / grain, thread_count());
}

/// Where part `part` begins, when `total` is split evenly into `parts`.
inline std::int64_t part_begin(std::int64_t total, std::int64_t parts, std::int64_t part) {
  return total / parts * part + std::min(part, total % parts);
}

/// Calls `function(begin, end)` on even parts of [0, total), each at least `grain` long.
template <class Function>
void parallel_for(std::int64_t total, std::int64_t grain, const Function& function) {
  if (total <= 0) return;
  const std::int64_t parts = part_count(total, grain);
  if (parts == 1) return function(std::int64_t{0}, total);
  parallel_tasks(parts, [&](std::int64_t part) {
    function(part_begin(total, parts, part), part_begin(total, parts, part + 1));
  });
}

using internal::FlushSubnormals;

/// While it lives, oneDNN calls from this thread use `threads` threads. Create a primitive and run
/// it under the same count. The host program's OpenMP settings are put back afterwards. It waits
/// while other threads' calls take up `num_threads()`, as each of those has a team of its own.
class ThreadCap {
 public:
  explicit ThreadCap(int threads = thread_count());
  ThreadCap(const ThreadCap&) = delete;
  ThreadCap& operator=(const ThreadCap&) = delete;
  ~ThreadCap();

 private:
  // Unused in a build without OpenMP.
  [[maybe_unused]] int saved_threads_ = 0, saved_block_time_ = -1, reserved_ = 0;
};

}  // namespace cornu::internal::cpu
