#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#ifndef CORNU_NO_OPENMP
#include <omp.h>
#endif

#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <new>
#include <thread>
#include <vector>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/workers.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/scratch.h>
#include <cornu/framework/internal/thread_context.h>
#include <cornu/tests/support/checks.h>

#if defined(__SANITIZE_THREAD__)
#define CORNU_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define CORNU_THREAD_SANITIZER
#endif
#endif

#ifndef CORNU_THREAD_SANITIZER
static std::atomic<std::int64_t> allocations = 0;

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes + 1);
}
void* operator new(std::size_t bytes) {
  if (void* data = operator new(bytes, std::nothrow)) return data;
  throw std::bad_alloc();
}
void operator delete(void* data) noexcept { std::free(data); }
void operator delete(void* data, std::size_t /*bytes*/) noexcept { std::free(data); }
#endif

namespace cornu::test {
namespace {

using namespace internal;
using namespace internal::cpu;

/// The limit only turns a hang into a failure.
bool eventually(const std::function<bool()>& is_true) {
  for (int i = 0; i < 200000 && !is_true(); ++i) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return is_true();
}

/// Whether `count` tasks come to run at one time. Each then calls `task`.
bool run_at_once(
    int count, const std::function<void()>& task = [] {}) {
  std::atomic<int> started = 0, satisfied = 0;
  parallel_tasks(count, [&](std::int64_t) {
    ++started;
    if (eventually([&] { return started == count; })) ++satisfied;
    task();
  });
  return satisfied == count;
}

void on_threads(int count, const std::function<void()>& work) {
  std::vector<std::thread> threads(count);
  for (std::thread& thread : threads) thread = std::thread(work);
  for (std::thread& thread : threads) thread.join();
}

/// While it lives, another caller holds every worker.
class BusyWorkers {
 public:
  BusyWorkers() {
    EXPECT_TRUE(eventually([&] { return held_ == num_threads(); }));
  }
  ~BusyWorkers() {
    released_ = true;
    caller_.join();
  }

 private:
  std::atomic<int> held_ = 0;
  std::atomic<bool> released_ = false;
  std::thread caller_{[this] {
    run_at_once(num_threads(), [this] {
      ++held_;
      eventually([this] { return released_.load(); });
    });
  }};
};

class CpuThreads : public ::testing::Test {
  void SetUp() override { set_num_threads(3); }
  void TearDown() override { set_num_threads(0); }
};

int parts_of(std::int64_t total, std::int64_t grain) {
  std::vector<int> visits(total);
  std::atomic<int> parts = 0;
  parallel_for(total, grain, [&](std::int64_t begin, std::int64_t end) {
    ++parts;
    for (std::int64_t i = begin; i < end; ++i) ++visits[i];
  });
  EXPECT_EQ(visits, std::vector<int>(total, 1));
  return parts;
}

TEST_F(CpuThreads, CoverTheRangeOnceWithinTheCapAndTheGrain) {
  EXPECT_EQ(parts_of(100, 1), 3);
  EXPECT_EQ(parts_of(100, 50), 2);
  EXPECT_EQ(parts_of(100, 51), 1);
  set_num_threads(1);
  EXPECT_EQ(parts_of(100, 1), 1);
}

TEST_F(CpuThreads, DoNotNest) {
  EXPECT_TRUE(run_at_once(3, [] { EXPECT_EQ(parts_of(100, 1), 1); }));
}

TEST_F(CpuThreads, PassOnTheFirstTasksError) {
  const auto task = [](std::int64_t number) {
    if (number >= 2) throw ValueError("task " + std::to_string(number));
  };
  EXPECT_TRUE(throws<ValueError>([&] { parallel_tasks(9, task); }, {"task 2"}));
}

TEST_F(CpuThreads, GiveEachTaskItsOwnScratchWhoeverRunsIt) {
  Scratch scratch(host_backend());
  const ContextScope scope(&ThreadContext::scratch, &scratch);
  const auto check = [&] {
    std::array<Scratch*, 7> seen = {};
    parallel_tasks(7, [&](std::int64_t task) { seen[task] = thread_context().scratch; });
    for (int task = 0; task < 7; ++task) ASSERT_EQ(seen[task], &scratch.of_thread(task % 3));
  };
  for (int i = 0; i < 300; ++i) check();
  const BusyWorkers busy;
  check();
}

TEST_F(CpuThreads, ComputeInTheCallersFloatMode) {
  const auto flushes = [] {
    volatile float tiny = 1e-38F;
    volatile float smaller = tiny / 16;
    return smaller == 0;
  };
  {
    const FlushSubnormals outer;
    { const FlushSubnormals inner; }
    EXPECT_TRUE(run_at_once(3, [&] { EXPECT_TRUE(flushes()); }));
  }
  EXPECT_TRUE(run_at_once(3, [&] { EXPECT_FALSE(flushes()); }));
}

std::vector<char> states_of_workers() {
  std::vector<char> states;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string id, name;
    char state = 0;
    std::ifstream(task.path() / "stat") >> id >> name >> state;
    if (name == "(cornu)") states.push_back(state);
  }
  return states;
}

TEST_F(CpuThreads, FallAsleepAndWakeAgain) {
  for (int i = 0; i < 2; ++i) {
    EXPECT_TRUE(run_at_once(3));
    EXPECT_TRUE(eventually([] {
      const std::vector<char> states = states_of_workers();
      return states.size() >= 2 && states == std::vector<char>(states.size(), 'S');
    }));
  }
}

TEST_F(CpuThreads, AreSharedByManyCallers) {
  ASSERT_TRUE(run_at_once(3));
  const std::size_t workers = states_of_workers().size();
  on_threads(4, [] {
    for (int i = 0; i < 2000; ++i) ASSERT_EQ(parts_of(30, 1), 3);
  });
  EXPECT_EQ(states_of_workers().size(), workers);
}

#ifndef CORNU_THREAD_SANITIZER  // It has its own `new`, and follows neither fork nor OpenMP.

TEST_F(CpuThreads, AllocateNothingOnceStarted) {
  ASSERT_TRUE(run_at_once(3));
  std::atomic<int> tasks = 0;
  const std::int64_t before = allocations;
  for (int i = 0; i < 1000; ++i) parallel_tasks(5, [&](std::int64_t) { ++tasks; });
  EXPECT_EQ(allocations, before);
  EXPECT_EQ(tasks, 5000);
  EXPECT_GT(before, 0);
}

/// As oneDNN does it.
bool an_openmp_team_works() {
#ifndef CORNU_NO_OPENMP
  const ThreadCap cap;
  std::atomic<int> members = 0;
#pragma omp parallel
  members += thread_count();
  return members == num_threads();
#else
  return true;
#endif
}

TEST_F(CpuThreads, AreNotPinnedWithTheThreadThatStartsThem) {
  static std::atomic<bool> may_look = false;
  static std::atomic<int> workers_cores = 0;
  const auto look = [](void* /*nothing*/) -> void* {
    while (!may_look) std::this_thread::yield();
    cpu_set_t own;
    workers_cores = sched_getaffinity(0, sizeof(own), &own) == 0 ? CPU_COUNT(&own) : -1;
    return nullptr;
  };
  cpu_set_t all, one;
  ASSERT_EQ(sched_getaffinity(0, sizeof(all), &all), 0);
  bool started = false;
  std::thread([&] {
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    started = sched_setaffinity(0, sizeof(one), &one) == 0 && start_thread(look, nullptr);
  }).join();
  ASSERT_TRUE(started);
  may_look = true;
  while (workers_cores == 0) std::this_thread::yield();
  EXPECT_EQ(workers_cores, CPU_COUNT(&all));
}

TEST_F(CpuThreads, WorkOnBothSidesOfAFork) {
  const auto all_work = [] { return run_at_once(3) && an_openmp_team_works(); };
  ASSERT_TRUE(all_work());
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    _exit(all_work() ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(all_work());
}

TEST_F(CpuThreads, LetOneDnnsTeamsTakeTurnsAndLeaveTheHostsSetting) {
#ifdef CORNU_NO_OPENMP
  GTEST_SKIP() << "this build has no OpenMP";
#else
  std::atomic<int> inside = 0;
  on_threads(3, [&] {
    omp_set_num_threads(5);
    for (int i = 0; i < 20; ++i) {
      const ThreadCap cap(2), nested(2);
      EXPECT_EQ(omp_get_max_threads(), 2);
      EXPECT_EQ(++inside, 1);
      std::this_thread::sleep_for(std::chrono::microseconds(100));
      --inside;
    }
    EXPECT_EQ(omp_get_max_threads(), 5);
  });
#endif
}

#endif

}  // namespace
}  // namespace cornu::test
