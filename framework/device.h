#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace cornu {

/// What computes on one device. Programs only pass it around.
class Backend;

/// The kinds of device. Later versions may add more.
enum class DeviceKind : std::uint8_t { cpu, cuda };

/// Names a device, which need not be present: "cpu", "cuda" or "cuda:1".
class Device {
 public:
  /// The CPU.
  Device() = default;
  Device(std::string_view name);
  Device(const char* name) : Device(std::string_view(name)) {}
  Device(const std::string& name) : Device(std::string_view(name)) {}
  /// Catches `Device(0)`, which would be a null pointer.
  Device(std::nullptr_t) = delete;

  DeviceKind kind() const { return kind_; }
  int index() const { return index_; }
  friend bool operator==(const Device&, const Device&) = default;

 private:
  DeviceKind kind_ = DeviceKind::cpu;
  int index_ = 0;
};

/// "cpu", or "cuda:" and the index.
std::string to_string(const Device& device);

/// One entry of `list_devices`.
struct DeviceInfo {
  Device device;
  bool available = false;
  /// The hardware and library versions, or why the device cannot be used.
  std::string description;
};

/// Every kind of device, usable or not.
std::vector<DeviceInfo> list_devices();

/// Where new layers and created tensors live: as `CORNU_DEVICE` says, or else a GPU if there is
/// one.
Device default_device();
/// Sets `default_device` for all threads. A missing device is an error.
void set_default_device(const Device& device);

/// Waits until the device has done all that it was given. Reading a value waits by itself.
void synchronize(const Device& device = default_device());

/// Whether a GPU may round the operands of float32 products to TF32's 10 bits. Off by default.
bool tf32_allowed();
/// Sets `tf32_allowed` for all threads.
void set_tf32_allowed(bool allowed);

/// How many threads the CPU backend may use: `CORNU_NUM_THREADS`, or else every core it may run on,
/// within a container's CPU quota.
int num_threads();
/// Sets `num_threads`; 0 restores the default.
void set_num_threads(int count);

/// What a device's pool holds.
struct MemoryUsage {
  std::size_t in_use = 0;  ///< Bytes held by tensors and running kernels.
  std::size_t cached = 0;  ///< Bytes kept for reuse.
  std::size_t peak = 0;    ///< The most that `in_use` has been.
};

/// What the pool of `device` holds now.
MemoryUsage memory_usage(const Device& device = default_device());
/// Gives the cached bytes back to the system.
void release_cached_memory(const Device& device = default_device());

}  // namespace cornu
