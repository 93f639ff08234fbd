#include <cornu/backends/cpu/parallel.h>

#include <exception>
#include <mutex>

#include <cornu/backends/cpu/parallel_openmp.h>
#include <cornu/backends/cpu/workers.h>
#include <cornu/framework/internal/scratch.h>
#include <cornu/framework/internal/thread_context.h>

namespace cornu::internal::cpu {
namespace {

/// Tasks, with what they take from their caller, so that it makes no difference who runs one.
struct Job {
  std::int64_t count;
  int lanes;
  void (*run)(const void*, std::int64_t);
  const void* argument;
  ThreadContext context = capped_context(1);
  std::uint64_t mode = float_mode();

  std::mutex mutex = {};
  std::int64_t failed_task = count;
  std::exception_ptr error = {};

  void run_lane(int lane) noexcept {
    const ContextScope inherited(context);
    if (context.scratch != nullptr) thread_context().scratch = &context.scratch->of_thread(lane);
    if (float_mode() != mode) set_float_mode(mode);
    for (std::int64_t task = lane; task < count; task += lanes) {
      try {
        run(argument, task);
      } catch (...) {
        const std::lock_guard lock(mutex);
        if (task > failed_task) continue;
        failed_task = task;
        error = std::current_exception();
      }
    }
  }
};

}  // namespace

int thread_count() {
  const int threads = usable_threads();
  return threads > 1 && is_in_openmp_team() ? 1 : threads;
}

#ifdef CORNU_NO_ONEDNN
bool may_use_onednn() { return false; }
#else
bool may_use_onednn() { return !thread_context().own_kernels; }
#endif

void run_tasks(std::int64_t count, void (*run)(const void*, std::int64_t), const void* context) {
  const int lanes = count > 1 ? std::min<std::int64_t>(count, thread_count()) : 1;
  if (lanes == 1) {
    for (std::int64_t task = 0; task < count; ++task) run(context, task);
    return;
  }
  Job job{count, lanes, run, context};
  if (job.context.scratch != nullptr) job.context.scratch->prepare_team(lanes);
  run_lanes(
      lanes, [](void* shared, int lane) noexcept { static_cast<Job*>(shared)->run_lane(lane); },
      &job);
  if (job.error) std::rethrow_exception(job.error);
}

}  // namespace cornu::internal::cpu
