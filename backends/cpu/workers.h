#pragma once

#include <atomic>

namespace cornu::internal::cpu {

/// Starts a thread that is never joined and takes none of the program's signals. False if the
/// system gives no more.
bool start_thread(void* (*function)(void*), void* argument);

struct Worker;

/// Calls `run(context, lane)` once for each lane in [0, lanes), on the thread that made it and on
/// those of the process's workers that are free. Once they have been started, it neither allocates
/// nor locks.
class Crew {
 public:
  using Run = void (*)(void* context, int lane) noexcept;

  /// Hands lanes 1, 2 and so on to workers, as far as that keeps all crews within `num_threads()`.
  Crew(int lanes, Run run, void* context);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;

  /// Must be called. Runs lane 0, and then every lane that no worker has begun, so that it never
  /// waits for one that is asleep or has lost its core. Then it waits for the rest.
  void finish();
  /// Whether every lane but 0 was handed to a worker.
  bool is_complete() const { return hired_ == lanes_ - 1; }

 private:
  friend Worker;

  void run_spare_lanes();

  int lanes_;
  Run run_;
  void* context_;
  int hired_ = 0;
  Worker* first_ = nullptr;
  std::atomic<int> next_spare_ = 0;
};

}  // namespace cornu::internal::cpu
