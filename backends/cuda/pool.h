#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include <cornu/backends/cuda/handles.h>
#include <cornu/framework/device.h>

namespace cornu::internal::cuda {

/// Device memory that is kept for reuse. All work is on one stream, so a block can be handed out
/// again at once: what is queued for its last owner runs before anything for its next.
class Pool {
 public:
  Pool(int device, cudaStream_t stream);

  /// Uninitialised, and aligned to 256 bytes. Throws OutOfMemoryError. Not during a capture.
  void* allocate(std::size_t bytes);
  /// `bytes` is what `allocate` was given. It makes no CUDA call and needs no `Context::enter`, so
  /// any destructor may call it.
  void release(void* data, std::size_t bytes) noexcept;
  /// Memory that a library keeps for good. It does not count as in use.
  DeviceMemory set_aside(std::size_t bytes);
  /// Gives the cached blocks back to the driver.
  void trim();
  MemoryUsage usage() const;

 private:
  struct SizeClass {
    std::vector<DeviceMemory> cached;
    std::size_t blocks = 0;  ///< Cached or in use.
    std::uint64_t last_used = 0;
  };

  DeviceMemory from_driver(std::size_t bytes, std::size_t asked_for);
  void evict_down_to(std::size_t bytes);

  int device_;
  cudaStream_t stream_;
  std::size_t capacity_ = 0;
  mutable std::mutex mutex_;
  std::map<std::size_t, SizeClass> classes_;
  std::uint64_t clock_ = 0;
  bool ran_out_ = false;
  MemoryUsage usage_;
};

/// Uninitialised memory from a pool; null if it has no bytes. It may be destroyed while work that
/// uses it is still queued.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Pool& pool, std::size_t bytes)
      : block_(bytes == 0 ? nullptr : pool.allocate(bytes), GiveBack{&pool, bytes}) {}

  void* data() const { return block_.get(); }
  std::size_t size() const { return block_ ? block_.get_deleter().bytes : 0; }
  template <class T>
  T* as() const {
    return static_cast<T*>(data());
  }

 private:
  struct GiveBack {
    Pool* pool;
    std::size_t bytes;
    void operator()(void* block) const noexcept { pool->release(block, bytes); }
  };
  std::unique_ptr<void, GiveBack> block_{nullptr, GiveBack{nullptr, 0}};
};

}  // namespace cornu::internal::cuda
