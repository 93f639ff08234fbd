#pragma once

namespace cornu::internal::cpu {

using RunLane = void (*)(void* context, int lane) noexcept;

/// Calls `run(context, lane)` once for each lane in [0, lanes), on this thread and on those of the
/// process's workers that are free. This thread takes every lane that no worker has begun, so it
/// never waits for one that is asleep or has no core. Once the workers have been started, it
/// neither allocates nor locks.
void run_lanes(int lanes, RunLane run, void* context);

/// Starts a thread that is never joined and takes none of the program's signals. False if the
/// system gives no more.
bool start_thread(void* (*function)(void*), void* argument);

}  // namespace cornu::internal::cpu
