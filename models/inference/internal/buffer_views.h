#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include <cornu/framework/internal/view.h>
#include <cornu/framework/tensors.h>
#include <cornu/models/buffers.h>

namespace cornu::internal {

/// Whether a plan can use `tensor` as it lies: numbers on the host.
bool suits_plans(const Tensor& tensor);
template <class Memory>
bool suits_plans(const BasicBuffer<Memory>& buffer) {
  return !buffer.tensor().defined() || suits_plans(buffer.tensor());
}

// For buffers that suit plans. A pointer or a shape that `Tensor::wrap` would refuse is an error.
View view_to_read(const InputBuffer& buffer);
View view_to_write(const OutputBuffer& buffer);

/// Whether the spans of memory of the two meet.
bool overlap(const View& a, const View& b);
/// Throws if two outputs of the function `caller` surely share memory.
void require_apart(const View& a, const View& b, std::string_view caller);

/// Tensors that may outlive the buffers.
Tensors tensors_of(std::span<const InputBuffer> buffers);

/// Throws unless `buffer`, output number `index` of the function `caller`, has this shape.
void check_output(const OutputBuffer& buffer, const Shape& shape, std::size_t index,
                  std::string_view caller);
void check_output_count(std::size_t given, std::size_t count, std::string_view caller);
/// Checks all the buffers, and then fills them.
void store(const Tensors& results, std::span<const OutputBuffer> buffers, std::string_view caller);

}  // namespace cornu::internal
