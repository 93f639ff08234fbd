#pragma once

// A tensor as the bytes that files hold: little-endian, in row-major order.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include <cornu/framework/tensor.h>

namespace cornu::internal {

static_assert(std::endian::native == std::endian::little);

/// The bytes that an array of this shape takes. A negative size or an overflow is a FileError.
std::uint64_t checked_byte_count(const Shape& shape, std::size_t element_size);

/// A tensor on the CPU, to be filled through `bytes_of`.
Tensor unfilled_host_tensor(const Shape& shape, DType dtype);
/// `tensor` itself if it is contiguous and on the CPU, or else such a copy.
Tensor contiguous_on_host(const Tensor& tensor);
/// The memory of a tensor that one of those two returned.
std::span<char> bytes_of(const Tensor& tensor);

}  // namespace cornu::internal
