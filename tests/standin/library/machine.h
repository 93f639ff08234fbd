#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <cornu/tests/standin/standin.h>

namespace cornu::standin {

constexpr int kDeviceCount = 2;
/// Read as a real of any width, this is NaN.
constexpr int kPoison = 0xff;

/// What a call or a piece of queued work throws when it breaks a rule.
struct Violation {
  std::string rule;
};

inline void require(bool holds, const char* rule) {
  if (!holds) throw Violation{rule};
}

using Work = std::function<void()>;

struct Stream {
  int device = 0;
  std::deque<Work> pending;
  std::uint64_t submitted = 0, finished = 0;
  std::unique_ptr<std::vector<Work>> capture;
  bool capture_is_relaxed = false, capture_is_spoiled = false;
};

/// The memory of the devices, which is closed to the host except while queued work runs.
class DeviceMemory {
 public:
  DeviceMemory();

  /// Null if it does not fit.
  void* allocate(std::size_t bytes, int device);
  void free(void* data);
  /// Whether the range lies inside one allocation of `device`.
  bool holds(const void* data, std::size_t bytes, int device) const;
  bool is_device_address(const void* data) const;
  void set_open(bool open) const;
  /// Drops the contents of a range. Opening and closing takes time only for pages that have some.
  static void discard(void* data, std::size_t bytes);

  std::size_t limit, used = 0;
  static constexpr std::size_t kDefaultLimit = std::size_t{8} << 30;

 private:
  struct Block {
    std::size_t bytes;
    int device;
  };

  char* base_;
  std::size_t end_ = 0;  // Addresses are never used twice, so a stale pointer stays invalid.
  std::map<const char*, Block> blocks_;
};

/// All of the stand-in's state, under one lock.
struct Machine {
  static Machine& get();

  Stream& stream(cudaStream_t handle);
  /// For work, which must go to a stream of the thread's current device.
  void enqueue(cudaStream_t handle, Work work);
  /// Runs the stream's work up to that count.
  void advance(Stream& stream, std::uint64_t count);
  void finish_all();
  /// For calls that wait or allocate, which a capture does not survive.
  void require_no_capture(bool relaxed_allows);
  void require_device_range(const void* data, std::size_t bytes, const char* rule) const;
  bool is_pinned(const void* data, std::size_t bytes) const;
  void report(const std::string& call, const Violation& violation);

  std::recursive_mutex mutex;
  DeviceMemory memory;
  std::map<const char*, std::size_t> pinned;
  std::map<cudaStream_t, std::shared_ptr<Stream>> streams;
  Counters counters;
  std::vector<std::string> violations;
  bool work_failed = false;  ///< Told at the next wait.
  int persistent_limit = 0;
};

int& current_device();

/// Runs the body of an API call under the lock. A violation is recorded and gives `refusal`.
template <class Status, class Body>
Status guarded(const char* call, Status refusal, const Body& body) {
  Machine& machine = Machine::get();
  const std::lock_guard lock(machine.mutex);
  try {
    return body(machine);
  } catch (const Violation& violation) {
    machine.report(call, violation);
    return refusal;
  }
}

/// The live objects behind one kind of handle.
template <class Handle, class Object>
class Handles {
 public:
  static Handle make(Object object = {}) {
    auto owner = std::make_shared<Object>(std::move(object));
    const auto handle = reinterpret_cast<Handle>(owner.get());
    live()[handle] = std::move(owner);
    return handle;
  }
  static Object& at(Handle handle) {
    require(live().contains(handle), "a handle or descriptor is null or destroyed");
    return *live()[handle];
  }
  static void destroy(Handle handle) {
    at(handle);
    live().erase(handle);
  }

 private:
  static std::map<Handle, std::shared_ptr<Object>>& live() {
    static auto* const objects = new std::map<Handle, std::shared_ptr<Object>>;
    return *objects;
  }
};

}  // namespace cornu::standin
