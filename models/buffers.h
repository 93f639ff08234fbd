#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <vector>

#include <cornu/framework/tensor.h>

namespace cornu {

namespace detail {
template <class T, class Memory>
concept ElementOf = Element<std::remove_const_t<T>> && std::convertible_to<T*, Memory*>;
}  // namespace detail

/// Memory of the caller's that a model reads or fills: a Tensor, or `{pointer, shape}` for elements
/// in row-major order. Making one allocates nothing.
template <class Memory>
class BasicBuffer {
 public:
  /// The tensor is shared, not copied.
  BasicBuffer(const Tensor& tensor) : tensor_(tensor) {}
  /// The memory must last as long as the buffer is in use.
  template <detail::ElementOf<Memory> T>
  BasicBuffer(T* data, const Shape& shape)
      : BasicBuffer(data, dtype_of<std::remove_const_t<T>>(), shape) {}
  /// The same, for a dtype that is known only at run time.
  BasicBuffer(Memory* data, DType dtype, const Shape& shape)
      : data_(data), dtype_(dtype), shape_(shape) {}

  const Shape& shape() const { return tensor_.defined() ? tensor_.shape() : shape_; }
  DType dtype() const { return tensor_.defined() ? tensor_.dtype() : dtype_; }
  /// Undefined if it was made from a pointer.
  const Tensor& tensor() const { return tensor_; }
  /// Null if it was made from a Tensor.
  Memory* pointer() const { return data_; }

 private:
  Tensor tensor_;
  Memory* data_ = nullptr;
  DType dtype_ = DType::float32;
  Shape shape_;
};

/// Memory that a model reads.
using InputBuffer = BasicBuffer<const void>;
/// Memory that a model fills.
using OutputBuffer = BasicBuffer<void>;

/// The type of a parameter that takes one buffer, or a list of them in the model's order. It
/// borrows the list, so it is not for keeping.
template <class Memory>
class BufferList {
 public:
  using Buffer = BasicBuffer<Memory>;

  BufferList(const Tensor& tensor) : only_(tensor) {}
  BufferList(const Buffer& buffer) : only_(buffer) {}
  template <detail::ElementOf<Memory> T>
  BufferList(T* data, const Shape& shape) : only_(data, shape) {}
  BufferList(std::initializer_list<Buffer> buffers) : all_(buffers) {}
  BufferList(const std::vector<Buffer>& buffers) : all_(buffers) {}
  BufferList(std::span<const Buffer> buffers) : all_(buffers) {}
  BufferList(const BufferList&) = delete;
  BufferList& operator=(const BufferList&) = delete;
  ~BufferList() = default;

  /// The buffers, in order.
  std::span<const Buffer> all() const { return all_; }

 private:
  Buffer only_ = Tensor();
  std::span<const Buffer> all_{&only_, 1};
};

/// What `predict_into` and a Stream read.
using InputBuffers = BufferList<const void>;
/// What they fill.
using OutputBuffers = BufferList<void>;

}  // namespace cornu
