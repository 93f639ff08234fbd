#pragma once

// What the code above the backends tells a plan that is being recorded on this thread. With none,
// each costs a load and a branch.

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

#include <cornu/framework/internal/thread_context.h>
#include <cornu/framework/internal/view.h>
#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// Counts the changes to something, so that a plan can tell when it is out of date.
using Revision = std::shared_ptr<std::atomic<std::uint64_t>>;

inline bool is_recording_plan() { return thread_context().recording != nullptr; }

/// The call does what no plan can, in words that follow its subject: "draws random numbers".
void abandon_plan(std::string_view deed);
/// Code that is not cornu's is about to run. It may depend on anything.
void note_user_code();
/// The values of `tensor` decide what happens next.
void note_host_read(const Tensor& tensor);
/// The plan holds for as long as these stay as they are.
void plan_depends_on(const Tensor& tensor);
void plan_depends_on(const Revision& revision);
/// `state` outlives the call, and each replay reads and writes it where it lies. Say so before its
/// first use. A replay does not move its version on, so no tape or cache may rely on that.
void plan_updates(const Tensor& state);

/// Runs `work` on the elements of `x`, now and at each replay. It must neither allocate nor lock,
/// unless it throws. Either tensor may be undefined; otherwise it is contiguous and on the host.
void run_on_host(const Tensor& x, const Tensor& out,
                 std::function<void(const View& x, const View& out)> work);

}  // namespace cornu::internal
