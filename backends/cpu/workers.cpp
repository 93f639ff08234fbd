#include <cornu/backends/cpu/workers.h>

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <memory>
#include <utility>

#include <cornu/backends/cpu/waiting.h>
#include <cornu/framework/device.h>

namespace cornu::internal::cpu {
namespace {

/// One call of `run_lanes`.
struct Crew {
  int lanes;
  RunLane run;
  void* context;
  /// Lanes 1 to this go to workers. Those after it are for whoever is done first.
  int hired = 0;
  std::atomic<int> spares_taken = 0;

  bool is_complete() const { return hired == lanes - 1; }
  void run_spare_lanes() {
    if (is_complete()) return;
    for (int lane = hired + ++spares_taken; lane < lanes; lane = hired + ++spares_taken) {
      run(context, lane);
    }
  }
};

/// One thread, and the mailbox through which a crew talks to it.
struct alignas(64) Worker {
  enum State : std::uint32_t {
    kIdle,
    kAsleep,
    kOffered,  ///< Whoever changes this runs the lane: the worker, or else the crew's own thread.
    kRunning,
    kAwaited,  ///< Running, and the crew's thread is asleep.
  };

  Futex state = kIdle;
  /// Whoever sets this may write the fields below.
  std::atomic<bool> hired = false;
  bool started = false;
  int lane = 0;
  Crew* crew = nullptr;
  Worker* next = nullptr;

  bool change(std::uint32_t from, State to) { return state.compare_exchange_strong(from, to); }
  [[noreturn]] void serve();
  void await();
};

// Long enough to bridge the gaps between the ops of a step, as waking takes tens of microseconds.
constexpr std::chrono::microseconds kIdlePatience{1000};
// A crew's thread that sleeps frees its core for a worker that has lost its own.
constexpr std::chrono::microseconds kAwaitPatience{200};

// None of this is ever destroyed, so workers may outlive `main`.
constinit std::array<Worker, 1023> workers;
constinit std::atomic<int> crews = 0;

/// A child of `fork` has none of its parent's threads.
void forget_workers() {
  for (Worker& worker : workers) {
    if (worker.started || worker.hired) std::construct_at(&worker);
  }
  crews = 0;
}

void* serve_as(void* worker) { static_cast<Worker*>(worker)->serve(); }

bool prepare_process() {
  // A plug-in that was unloaded would take the workers' code from under them. A program is not
  // found by this name, and needs no such care.
  if (Dl_info library; dladdr(&workers, &library) != 0) {
    if (dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE) == nullptr) dlerror();
  }
  return pthread_atfork(nullptr, nullptr, forget_workers) == 0;
}

void Worker::serve() {
  const auto is_offered = [this] { return state.load(std::memory_order_relaxed) == kOffered; };
  for (;;) {
    // By yielding, an idle worker takes no time from a thread that has work.
    if (!spin_until(is_offered, kIdlePatience, sched_yield) && change(kIdle, kAsleep)) {
      while (state == kAsleep) sleep_while(state, kAsleep);
    }
    if (!change(kOffered, kRunning)) continue;
    crew->run(crew->context, lane);
    crew->run_spare_lanes();
    if (state.exchange(kIdle) == kAwaited) wake_all(state);
  }
}

void Worker::await() {
  if (spin_until([this] { return state != kRunning; }, kAwaitPatience)) return;
  change(kRunning, kAwaited);
  while (state == kAwaited) sleep_while(state, kAwaited);
}

/// Returns a list of workers for `crew`, from among the first `reach`. They are taken in order, so
/// that a lane meets the same worker, and its cache, from call to call.
Worker* hire(Crew& crew, int reach) {
  Worker* first = nullptr;
  Worker** link = &first;
  for (int i = 0; i < std::min<int>(reach, workers.size()) && !crew.is_complete(); ++i) {
    Worker& worker = workers[i];
    if (worker.hired.exchange(true, std::memory_order_acquire)) continue;
    if (!worker.started) worker.started = start_thread(serve_as, &worker);
    if (!worker.started) {
      worker.hired = false;
      break;
    }
    worker.crew = &crew;
    worker.lane = ++crew.hired;
    worker.next = nullptr;
    *link = &worker;
    link = &worker.next;
  }
  return first;
}

}  // namespace

bool start_thread(void* (*function)(void*), void* argument) {
  static const bool is_prepared = prepare_process();
  if (!is_prepared) return false;
  // The program's signals are for its own threads. Faults are left to whoever handles them.
  sigset_t blocked, saved;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGPROF}) {
    sigdelset(&blocked, fault);
  }
  if (pthread_sigmask(SIG_BLOCK, &blocked, &saved) != 0) return false;
  pthread_t thread;
  const bool started = pthread_create(&thread, nullptr, function, argument) == 0;
  // With these arguments, none can fail.
  static_cast<void>(pthread_sigmask(SIG_SETMASK, &saved, nullptr));
  if (started) {
    // Workers serve every caller, so they do not take after this one, which may be pinned or have
    // a real-time priority. Where the system refuses, they work all the same.
    const sched_param ordinary{};
    static_cast<void>(pthread_setschedparam(thread, SCHED_OTHER, &ordinary));
    if (cpu_set_t cores; sched_getaffinity(getpid(), sizeof(cores), &cores) == 0) {
      static_cast<void>(pthread_setaffinity_np(thread, sizeof(cores), &cores));
    }
    static_cast<void>(pthread_setname_np(thread, "cornu"));
    static_cast<void>(pthread_detach(thread));
  }
  return started;
}

void run_lanes(int lanes, RunLane run, void* context) {
  Crew crew{lanes, run, context};
  // Each caller has a core to itself already.
  Worker* const first = hire(crew, num_threads() - ++crews);
  for (Worker* worker = first; worker != nullptr; worker = worker->next) {
    if (worker->state.exchange(Worker::kOffered) == Worker::kAsleep) wake_all(worker->state);
  }
  run(context, 0);
  crew.run_spare_lanes();
  for (Worker* worker = first; worker != nullptr; worker = worker->next) {
    if (worker->change(Worker::kOffered, Worker::kIdle)) run(context, worker->lane);
  }
  for (Worker* worker = first; worker != nullptr;) {
    worker->await();
    // Once it is released, another crew may rewrite it.
    Worker* const next = worker->next;
    std::exchange(worker, next)->hired.store(false, std::memory_order_release);
  }
  --crews;
}

}  // namespace cornu::internal::cpu
