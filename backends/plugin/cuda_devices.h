#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <vector>

#include <cornu/backends/plugin/loader.h>

namespace cornu::internal {

/// The machine's GPUs, or why it has none. A GPU's backend is made on first use.
class CudaDevices {
 public:
  explicit CudaDevices(const PluginSearch& search);

  /// One entry for each GPU, or one that gives the reason.
  std::vector<DeviceInfo> list() const;
  /// Whether a GPU can be the default. If the machine has a driver and still none can, it warns.
  bool offer();
  /// Throws DeviceError.
  Backend& backend(const Device& device);

 private:
  const Plugin* plugin_ = nullptr;
  bool has_driver_;
  std::string why_none_;
  std::mutex making_;
  std::vector<std::atomic<Backend*>> backends_;
};

}  // namespace cornu::internal
