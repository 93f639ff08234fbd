#include <cornu/backends/cpu/parallel.h>

#include <sched.h>

#include <exception>
#include <limits>
#include <mutex>
#include <utility>

#include <cornu/backends/cpu/parallel_openmp.h>
#include <cornu/backends/cpu/waiting.h>
#include <cornu/backends/cpu/workers.h>
#include <cornu/framework/internal/scratch.h>
#include <cornu/framework/internal/thread_context.h>

namespace cornu::internal::cpu {
namespace {

// Time enough to wake a thread whose core is free.
constexpr std::chrono::microseconds kGatheringPatience{300};
// Short, as a team whose members share a core pays it at every meeting.
constexpr std::chrono::microseconds kMeetingPatience{50};

/// Unwinds a member of a team in which another has thrown.
struct Abandoned {};

/// What a caller's tasks take from it, so that it makes no difference which thread runs one.
class Region {
 public:
  explicit Region(int lanes) {
    if (context_.scratch != nullptr) context_.scratch->prepare_team(lanes);
    context_.most_threads = 1;
  }

  template <class Task>
  void run(int lane, std::int64_t number, const Task& task) noexcept {
    const ContextScope inherited(context_);
    if (context_.scratch != nullptr) thread_context().scratch = &context_.scratch->of_thread(lane);
    if (float_mode() != float_mode_) set_float_mode(float_mode_);
    try {
      task();
    } catch (const Abandoned&) {
      return;
    } catch (...) {
      const std::lock_guard lock(mutex_);
      if (number > failed_) return;
      failed_ = number;
      error_ = std::current_exception();
    }
  }

  void throw_any_error() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  ThreadContext context_ = thread_context();
  std::uint64_t float_mode_ = float_mode();
  std::mutex mutex_;
  std::int64_t failed_ = std::numeric_limits<std::int64_t>::max();
  std::exception_ptr error_;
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
  Region region(lanes);
  auto run_lane = [=, &region](int lane) {
    for (std::int64_t task = lane; task < count; task += lanes) {
      region.run(lane, task, [&] { run(context, task); });
    }
  };
  const auto enter = [](void* function, int lane) noexcept {
    (*static_cast<decltype(run_lane)*>(function))(lane);
  };
  Crew(lanes, enter, &run_lane).finish();
  region.throw_any_error();
}

struct Team::Gathering {
  enum Verdict : std::uint8_t { kOpen, kTogether, kAlone };

  Team team;
  Run run;
  const void* context;
  Region region{team.size()};
  bool is_possible = false;
  std::atomic<int> present = 1;
  std::atomic<Verdict> verdict = kOpen;

  void join(int member) noexcept {
    if (member == 0) {
      const auto is_full = [this] { return present == team.size(); };
      const bool together = is_possible && spin_until(is_full, kGatheringPatience);
      if (!together) team.size_ = 1;
      verdict = together ? kTogether : kAlone;
    } else {
      ++present;
      while (verdict == kOpen) sched_yield();
      if (verdict == kAlone) return;
    }
    region.run(member, member, [&] {
      try {
        run(context, member, team);
      } catch (...) {
        team.abandon();
        throw;
      }
    });
  }
};

void Team::gather(int size, Run run, const void* context) {
  if (size <= 1 || size > thread_count()) {
    Team alone(1);
    return run(context, 0, alone);
  }
  Gathering gathering{Team(size), run, context};
  const auto enter = [](void* shared, int member) noexcept {
    static_cast<Gathering*>(shared)->join(member);
  };
  Crew crew(size, enter, &gathering);
  gathering.is_possible = crew.is_complete();
  crew.finish();
  gathering.region.throw_any_error();
}

void Team::meet() {
  if (size_ == 1) return;
  const std::uint32_t round = round_;
  if (round % 2 != 0) throw Abandoned();
  if (++arrived_ == size_) {
    arrived_.store(0, std::memory_order_relaxed);
    round_ += 2;
    if (sleepers_ > 0) wake_all(round_);
    return;
  }
  if (!spin_until([&] { return round_ != round; }, kMeetingPatience)) {
    ++sleepers_;
    while (round_ == round) sleep_while(round_, round);
    --sleepers_;
  }
  if (round_ % 2 != 0) throw Abandoned();
}

void Team::abandon() {
  round_ |= 1;
  wake_all(round_);
}

}  // namespace cornu::internal::cpu
