#include <cornu/models/saving/internal/raw_tensor.h>

#include <algorithm>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>

namespace cornu::internal {

std::uint64_t checked_byte_count(const Shape& shape, std::size_t element_size) {
  // Sizes of zero are left out: an empty array has strides too, and they must not overflow.
  std::int64_t widest = sizeof(double);
  for (const std::int64_t size : shape) {
    if (size < 0 || __builtin_mul_overflow(widest, std::max<std::int64_t>(size, 1), &widest)) {
      fail<FileError>("the shape {} is too large for any array.", shape);
    }
  }
  return shape.count() * element_size;
}

Tensor unfilled_host_tensor(const Shape& shape, DType dtype) {
  return uninitialized(shape, dtype, host_backend());
}

Tensor contiguous_on_host(const Tensor& tensor) {
  if (is_placeholder(tensor)) fail<StateError>("the tensor is symbolic, and has no values.");
  const Tensor on_host = tensor.to(Device());
  return on_host.is_contiguous() ? on_host : on_host.clone();
}

std::span<char> bytes_of(const Tensor& tensor) {
  return {view_of(tensor).as<char>(), tensor.size() * size_of(tensor.dtype())};
}

}  // namespace cornu::internal
