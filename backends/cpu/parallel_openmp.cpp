// cornu's own kernels never use OpenMP. This keeps oneDNN's teams from getting in their way.

#include <cornu/backends/cpu/parallel_openmp.h>

#include <cornu/backends/cpu/parallel.h>

#ifdef CORNU_NO_OPENMP

namespace cornu::internal::cpu {

bool is_in_openmp_team() { return false; }

ThreadCap::ThreadCap(int /*threads*/) {}
ThreadCap::~ThreadCap() = default;

}  // namespace cornu::internal::cpu

#else

#include <dlfcn.h>
#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <new>

#include <cornu/backends/cpu/waiting.h>
#include <cornu/backends/cpu/workers.h>
#include <cornu/framework/device.h>

namespace cornu::internal::cpu {
namespace {

/// The threads of all the teams that are at work.
constinit Futex busy_threads = 0;
constinit thread_local bool has_reserved = false;
/// Those that `shorten_gnu_spins` has added.
constinit std::atomic<int> parked_threads = 0;

/// The OpenMP library that the process has loaded, which need not be the compiler's.
struct Runtime {
  // LLVM's and Intel's have these.
  int (*block_time)() = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, "kmp_get_blocktime"));
  void (*set_block_time)(int) = reinterpret_cast<void (*)(int)>(dlsym(RTLD_DEFAULT,
                                                                      "kmp_set_blocktime"));
  bool is_gnu = block_time == nullptr || set_block_time == nullptr;
  bool user_chose_waiting = std::getenv("OMP_WAIT_POLICY") != nullptr ||
                            std::getenv(is_gnu ? "GOMP_SPINCOUNT" : "KMP_BLOCKTIME") != nullptr ||
                            (!is_gnu && std::getenv("KMP_LIBRARY") != nullptr);
  int processors = omp_get_num_procs();

  Runtime() {
    // In a child, libgomp would wait for the team of the thread that forked. This ends that team.
    const auto before = [] { omp_pause_resource_all(omp_pause_soft); };
    const auto in_child = [] { busy_threads = 0; };
    if (pthread_atfork(is_gnu ? +before : nullptr, nullptr, in_child) != 0) throw std::bad_alloc();
  }
};

const Runtime& runtime() {
  static const Runtime instance;
  return instance;
}

void* park_team(void* size) {
  // The body keeps the compiler from dropping the region.
  std::atomic<int> started = 0;
#pragma omp parallel num_threads(static_cast <int>(reinterpret_cast <std::intptr_t>(size)))
  ++started;
  for (;;) pause();
}

/// libgomp's threads spin for milliseconds after each call and at each barrier, which starves any
/// thread that needs their core: a step then takes tens of times as long. It has no function to
/// change that, but its manual promises 100 spins once it has more threads than processors. So this
/// gives it the missing ones, asleep for good, unless a small team on a large machine needs many.
void shorten_gnu_spins(int team) {
  constexpr int kFew = 16;
  const int needed = runtime().processors + 1 - team;
  if (needed > std::max(team, kFew)) return;
  for (int parked = parked_threads; parked < needed;) {
    if (!parked_threads.compare_exchange_weak(parked, needed)) continue;
    // The thread that starts a team is not counted.
    const std::intptr_t size = needed - parked + 1;
    start_thread(park_team, reinterpret_cast<void*>(size));  // NOLINT(performance-no-int-to-ptr)
    return;
  }
}

void reserve(int threads) {
  const std::uint32_t most = std::max(num_threads(), threads);
  for (std::uint32_t busy = busy_threads;; busy = busy_threads) {
    if (busy + threads > most) {
      sleep_while(busy_threads, busy);
    } else if (busy_threads.compare_exchange_weak(busy, busy + threads)) {
      return;
    }
  }
}

}  // namespace

bool is_in_openmp_team() { return omp_in_parallel() != 0; }

ThreadCap::ThreadCap(int threads) : saved_threads_(omp_get_max_threads()) {
  if (threads > 1 && !has_reserved) {
    const Runtime& openmp = runtime();
    if (openmp.is_gnu && !openmp.user_chose_waiting) {
      shorten_gnu_spins(threads);
    } else if (!openmp.user_chose_waiting) {
      saved_block_time_ = openmp.block_time();
      openmp.set_block_time(0);
    }
    reserve(threads);
    reserved_ = threads;
    has_reserved = true;
  }
  omp_set_num_threads(threads);
}

ThreadCap::~ThreadCap() {
  omp_set_num_threads(saved_threads_);
  if (reserved_ == 0) return;
  if (saved_block_time_ >= 0) runtime().set_block_time(saved_block_time_);
  has_reserved = false;
  busy_threads -= reserved_;
  wake_all(busy_threads);
}

}  // namespace cornu::internal::cpu

#endif
