#pragma once

#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// Throws unless `data` can hold such a tensor.
void check_wrappable(const void* data, DType dtype, const Shape& shape);

/// The elements of a contiguous tensor on a GPU, in host memory that its storage keeps.
const void* downloaded(const Tensor& tensor);

/// Where tensors made from containers and numbers go. It is the CPU, except in test programs that
/// choose another device, so that the same tests exercise its ops.
Device literal_device();
void set_literal_device(const Device& device);

}  // namespace cornu::internal
