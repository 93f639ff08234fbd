#include <cornu/backends/cpu/parallel.h>

#include <omp.h>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

#include <exception>
#include <mutex>

#include <cornu/framework/internal/scratch.h>
#include <cornu/framework/internal/thread_context.h>

namespace cornu::internal::cpu {
namespace {

#if defined(__x86_64__)
constexpr std::uint64_t kFlushBits = 0x8040;  // MXCSR: flush to zero, denormals are zero.
std::uint64_t float_mode() { return _mm_getcsr(); }
void set_float_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushBits = 1 << 24;  // FPCR.FZ
std::uint64_t float_mode() {
  std::uint64_t mode = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(std::uint64_t mode) { __asm__ volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t kFlushBits = 0;
std::uint64_t float_mode() { return 0; }
void set_float_mode(std::uint64_t) {}
#endif

}  // namespace

int thread_count() { return omp_in_parallel() != 0 ? 1 : usable_threads(); }

bool may_use_onednn() { return !thread_context().own_kernels; }

void run_tasks(std::int64_t count, void (*run)(const void*, std::int64_t), const void* context) {
  const int threads = count > 1 ? thread_count() : 1;
  if (threads == 1) {
    for (std::int64_t task = 0; task < count; ++task) run(context, task);
    return;
  }
  const ThreadContext callers = thread_context();
  if (callers.scratch != nullptr) callers.scratch->prepare_team(threads);
  std::mutex mutex;
  std::exception_ptr error;
  std::int64_t failed_task = count;
  // The team keeps its size even for fewer tasks: libgomp ends the threads a smaller team spares.
#pragma omp parallel for num_threads(threads) schedule(static, 1)
  for (std::int64_t task = 0; task < count; ++task) {
    const ContextScope inherited(callers);
    if (callers.scratch != nullptr) {
      thread_context().scratch = &callers.scratch->of_thread(omp_get_thread_num());
    }
    try {
      run(context, task);
    } catch (...) {
      const std::lock_guard lock(mutex);
      if (task < failed_task) {
        failed_task = task;
        error = std::current_exception();
      }
    }
  }
  if (error) std::rethrow_exception(error);
}

FlushSubnormals::FlushSubnormals() : saved_(float_mode()) { set_float_mode(saved_ | kFlushBits); }
FlushSubnormals::~FlushSubnormals() { set_float_mode(saved_); }

ThreadCap::ThreadCap(int threads) : saved_(omp_get_max_threads()) { omp_set_num_threads(threads); }
ThreadCap::~ThreadCap() { omp_set_num_threads(saved_); }

}  // namespace cornu::internal::cpu
