#include <cornu/backends/cpu/convolution/onednn_windows.h>

#include <utility>

#include <cornu/backends/common/recent_plans.h>
#include <cornu/backends/cpu/parallel.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal::cpu::onednn {

bool with_plan(Pass pass, const Windows& windows, std::vector<std::int64_t> details,
               const std::function<std::optional<WindowPlan>()>& make,
               const std::function<void(const WindowPlan&)>& run) {
  // oneDNN's kernels count in 32 bits.
  constexpr std::int64_t kMostElements = 0x7fffffff, kLeastSharedWork = 1 << 17;
  for (int axis = 0; axis < windows.rank(); ++axis) {
    if (windows.input[axis + 1] + windows.extent(axis) > kMostElements) return false;
  }
  const bool pools = pass == Pass::pool || pass == Pass::pool_gradient;
  const double work = static_cast<double>(windows.output.count()) * windows.size.count() *
                      (pools ? 1 : windows.input.back() / windows.groups);
  const int threads = work < kLeastSharedWork ? 1 : thread_count();
  const ThreadCap cap(threads);
  details.insert(details.begin(), {static_cast<std::int64_t>(pass), threads});

  thread_local RecentPlans<std::optional<WindowPlan>> plans;
  try {
    const auto& plan =
        plans.get(windows.key(std::move(details)), [&]() -> std::optional<WindowPlan> {
          try {
            return make();
          } catch (const dnnl::error& error) {
            if (error.status != dnnl_unimplemented) throw;
            return std::nullopt;
          }
        });
    if (plan) run(*plan);
    return plan.has_value();
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) {
      fail<OutOfMemoryError>("The CPU ran out of memory for an input of {}. Use a smaller batch.",
                             windows.input);
    }
    fail<DeviceError>("oneDNN failed on windows of {} over {}, with status {}: {}", windows.size,
                      windows.input, static_cast<int>(error.status), error.what());
  }
}

}  // namespace cornu::internal::cpu::onednn
