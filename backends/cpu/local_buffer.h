#pragma once

#include <cstddef>

#include <cornu/backends/cpu/pool.h>

namespace cornu::internal::cpu {

/// A Buffer for a local variable that only this thread touches. It gets memory that this thread
/// used last: a block from the pool may lie in another core's cache, and be slow to take over.
class LocalBuffer {
 public:
  explicit LocalBuffer(std::size_t bytes) {
    if (bytes > 0) take(bytes);
  }
  LocalBuffer(const LocalBuffer&) = delete;
  LocalBuffer& operator=(const LocalBuffer&) = delete;
  ~LocalBuffer() {
    if (stacked_ > 0) give_back();
  }

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }

 private:
  void take(std::size_t bytes);
  void give_back() const;

  void* data_ = nullptr;
  std::size_t stacked_ = 0;  ///< How much it holds of the thread's own memory.
  Buffer elsewhere_;
};

}  // namespace cornu::internal::cpu
