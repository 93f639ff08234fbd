#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include <cornu/framework/device.h>

namespace cornu::internal::cpu {

/// Host memory that is kept for reuse, in four size classes to each doubling. Thread-safe.
class Pool {
 public:
  /// Keeps at most `cache_limit` bytes, and never much more than twice the peak use.
  explicit Pool(std::size_t cache_limit) : cache_limit_(cache_limit) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { trim(); }

  /// Uninitialised, and aligned to 64 bytes. Throws OutOfMemoryError.
  void* allocate(std::size_t bytes);
  /// `bytes` is what `allocate` was given.
  void release(void* data, std::size_t bytes) noexcept;
  /// Gives the cached blocks back to the system.
  void trim() noexcept;
  MemoryUsage usage() const;

 private:
  struct FreeBlock {
    FreeBlock* next;
  };
  struct SizeClass {
    FreeBlock* first = nullptr;
    std::uint64_t last_used = 0;
  };

  void* take_cached(std::size_t index);
  void count_in_use(std::size_t bytes);
  void evict_down_to(std::size_t bytes);

  const std::size_t cache_limit_;
  mutable std::mutex mutex_;
  std::array<SizeClass, 164> classes_;
  std::uint64_t clock_ = 0;
  MemoryUsage usage_;
};

/// The pool behind CPU tensors and scratch. Under AddressSanitizer it caches nothing.
Pool& pool();

/// Uninitialised scratch, aligned to 64 bytes. Null if it has no bytes. It comes from the pool or,
/// with no lock, from the running plan, which needs sizes that depend on shapes alone.
class Buffer {
 public:
  Buffer() : Buffer(0) {}
  explicit Buffer(std::size_t bytes) : data_(bytes == 0 ? nullptr : take(bytes), Release{bytes}) {}

  void* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? data_.get_deleter().bytes : 0; }
  template <class T>
  T* as() const {
    return static_cast<T*>(data());
  }

 private:
  struct Release {
    std::size_t bytes;
    void operator()(void* data) const noexcept;
  };
  static void* take(std::size_t bytes);

  std::unique_ptr<void, Release> data_;
};

}  // namespace cornu::internal::cpu
