#pragma once

#include <cstdint>

#include <cornu/framework/dtype.h>
#include <cornu/framework/shape.h>

namespace cornu::internal {

class PackedCache;
struct Storage;

/// What a backend sees of a tensor. It owns nothing, and is valid for the call that it is given to.
struct View {
  void* data = nullptr;  ///< The element at position 0 of every axis.
  DType dtype = DType::float32;
  Shape shape;
  Shape strides;  ///< In elements. Zero broadcasts; negative runs backwards.
  /// Null where the values can change unnoticed, so that nothing may be cached.
  PackedCache* cache = nullptr;
  std::uint64_t version = 0;
  /// Off the CPU: the same elements in host memory, with the same strides, if they are known there.
  /// Indices and masks are read from it, so that the host need not wait for the device.
  const void* host = nullptr;
  /// Whose memory it is, for a plan that is being recorded. Kernels do not look at it.
  Storage* storage = nullptr;

  /// False for an optional argument that was left out.
  bool present() const { return data != nullptr; }
  template <class T>
  T* as() const {
    return static_cast<T*>(data);
  }
};

/// Whether elements lie in row-major order with no gaps. Axes of size 1 may have any stride.
bool is_contiguous(const Shape& shape, const Shape& strides);

/// What a fused call keeps for its backward pass. Only the backend that made it looks inside.
class SavedState {
 public:
  virtual ~SavedState() = default;
};

}  // namespace cornu::internal
