#pragma once

#include <algorithm>
#include <cstdint>

namespace cornu::internal::cpu {

/// How many threads a kernel may use from here: `usable_threads()`, or 1 inside a parallel region.
int thread_count();

/// False where a call must neither allocate nor lock, as oneDNN does.
bool may_use_onednn();

/// The untyped form of `parallel_tasks`.
void run_tasks(std::int64_t count, void (*run)(const void*, std::int64_t), const void* context);

/// Calls `function(task)` for each task in [0, count); thread t of n takes tasks t, t + n, and so
/// on. One task wakes no thread. If tasks throw, the lowest one's exception is thrown from here.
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

/// While it lives, this thread treats subnormal numbers as zero. Make it inside a task, never
/// around a parallel call: a thread that starts meanwhile would keep the mode for good.
class FlushSubnormals {
 public:
  FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals();

 private:
  std::uint64_t saved_;
};

/// While it lives, oneDNN calls from this thread use `threads` threads. Create a primitive and run
/// it under the same count. The host program's OpenMP setting is put back afterwards.
class ThreadCap {
 public:
  explicit ThreadCap(int threads = thread_count());
  ThreadCap(const ThreadCap&) = delete;
  ThreadCap& operator=(const ThreadCap&) = delete;
  ~ThreadCap();

 private:
  int saved_;
};

}  // namespace cornu::internal::cpu
