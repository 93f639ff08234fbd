#include <cornu/backends/plugin/cuda_devices.h>

#include <cornu/framework/internal/log.h>

namespace cornu::internal {

namespace {
constexpr HostServices kServices = {&write_log, &tf32_allowed};
}

CudaDevices::CudaDevices(const PluginSearch& search) : has_driver_(has_driver(search)) {
  try {
    plugin_ = &load_plugin(search);
    backends_ = std::vector<std::atomic<Backend*>>(plugin_->device_count());
  } catch (const DeviceError& error) {
    why_none_ = error.what();
    if (why_none_.ends_with('.')) why_none_.pop_back();
  }
}

std::vector<DeviceInfo> CudaDevices::list() const {
  if (backends_.empty()) return {{"cuda", false, why_none_}};
  std::vector<DeviceInfo> devices;
  for (int index = 0; index < std::ssize(backends_); ++index) {
    DeviceInfo& info = devices.emplace_back(DeviceInfo{text("cuda:{}", index), true, {}});
    try {
      info.description = plugin_->describe(index);
    } catch (const DeviceError& error) {
      info = {info.device, false, error.what()};
    }
  }
  return devices;
}

bool CudaDevices::offer() {
  try {
    backend("cuda");
    return true;
  } catch (const DeviceError& error) {
    log_at(has_driver_ ? LogLevel::warning : LogLevel::info,
           "{} Running on the CPU; CORNU_DEVICE=cpu skips this search.", error.what());
    return false;
  }
}

Backend& CudaDevices::backend(const Device& device) {
  if (backends_.empty())
    fail<DeviceError>("The device {} is not available: {}.", device, why_none_);
  if (device.index() >= std::ssize(backends_)) {
    fail<DeviceError>("The device {} is not available: the last one is cuda:{}.", device,
                      backends_.size() - 1);
  }
  std::atomic<Backend*>& slot = backends_[device.index()];
  if (slot == nullptr) {
    const std::lock_guard lock(making_);
    if (slot == nullptr) slot = plugin_->make_backend(device.index(), kServices);
  }
  return *slot;
}

}  // namespace cornu::internal
