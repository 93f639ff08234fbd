#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include <cornu/framework/device.h>

namespace cornu::internal::cpu {

/// Host memory that is kept for reuse, in four size classes to each doubling. Thread-safe, with no
/// lock.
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
    std::atomic<FreeBlock*> first = nullptr;
    std::atomic<std::uint64_t> last_used = 0;

    void push(FreeBlock* block);
    /// Null if there is none, or if another thread has the list in hand just now.
    FreeBlock* pop();
  };

  /// Blocks of up to 256 KB, which threads take and put back without meeting. Each keeps to one
  /// rack.
  static constexpr std::size_t kRackedClasses = 44, kRackDepth = 2;
  struct alignas(64) Rack {
    std::array<std::array<std::atomic<void*>, kRackDepth>, kRackedClasses> blocks = {};
  };

  std::span<std::atomic<void*>> rack_for(std::size_t index);
  /// Null if there is no memory.
  void* find_block(std::size_t bytes);
  void* take_cached(std::size_t index);
  void evict_down_to(std::size_t bytes);

  const std::size_t cache_limit_;
  std::array<SizeClass, 164> classes_;
  std::atomic<std::uint64_t> clock_ = 0;
  std::atomic<std::size_t> listed_bytes_ = 0, in_use_ = 0, peak_ = 0;
  std::array<Rack, 16> racks_;
};

/// The pool behind CPU tensors and scratch. Under AddressSanitizer it caches nothing.
Pool& pool();

// What the two classes below are made of.
void* take_scratch(std::size_t bytes);
void give_back_scratch(void* data, std::size_t bytes) noexcept;

/// Uninitialised scratch, aligned to 64 bytes. Null if it has no bytes. It comes from the pool or
/// from the running plan, which needs sizes that depend on shapes alone.
class Buffer {
 public:
  Buffer() : Buffer(0) {}
  explicit Buffer(std::size_t bytes)
      : data_(bytes == 0 ? nullptr : take_scratch(bytes), Release{bytes}) {}

  void* data() const { return data_.get(); }
  std::size_t size() const { return data_ ? data_.get_deleter().bytes : 0; }
  template <class T>
  T* as() const {
    return static_cast<T*>(data());
  }

 private:
  struct Release {
    std::size_t bytes;
    void operator()(void* data) const noexcept { give_back_scratch(data, bytes); }
  };
  std::unique_ptr<void, Release> data_;
};

template <class T>
struct ScratchAllocator {
  using value_type = T;

  ScratchAllocator() = default;
  template <class U>
  ScratchAllocator(const ScratchAllocator<U>& /*other*/) {}
  T* allocate(std::size_t count) { return static_cast<T*>(take_scratch(count * sizeof(T))); }
  void deallocate(T* data, std::size_t count) { give_back_scratch(data, count * sizeof(T)); }
  friend bool operator==(const ScratchAllocator&, const ScratchAllocator&) = default;
};

/// A vector whose memory comes as a Buffer's does.
template <class T>
using ScratchVector = std::vector<T, ScratchAllocator<T>>;

}  // namespace cornu::internal::cpu
