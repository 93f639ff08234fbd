#include <cornu/models/inference/internal/buffer_views.h>

#include <cstdint>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/internal/transfer.h>

namespace cornu::internal {

namespace {

template <class Memory>
View view_of_pointer(const BasicBuffer<Memory>& buffer) {
  void* const data = const_cast<void*>(static_cast<const void*>(buffer.pointer()));
  check_wrappable(data, buffer.dtype(), buffer.shape());
  return {data, buffer.dtype(), buffer.shape(), row_major(buffer.shape())};
}

/// From its lowest byte to one past its highest.
std::pair<std::intptr_t, std::intptr_t> span_of(const View& view) {
  const auto size = static_cast<std::intptr_t>(size_of(view.dtype));
  std::intptr_t low = reinterpret_cast<std::intptr_t>(view.data), high = low + size;
  const std::int64_t* stride = view.strides.begin();
  for (const std::int64_t length : view.shape) {
    const std::int64_t reach = (length - 1) * *stride++ * size;
    (reach < 0 ? low : high) += reach;
  }
  return {low, high};
}

}  // namespace

bool suits_plans(const Tensor& tensor) {
  if (!tensor.defined()) return false;
  const TensorImpl& inside = impl(tensor);
  return inside.storage && inside.storage->backend == &host_backend() &&
         inside.dtype != DType::string;
}

View view_to_read(const InputBuffer& buffer) {
  return buffer.tensor().defined() ? view_of(buffer.tensor()) : view_of_pointer(buffer);
}

View view_to_write(const OutputBuffer& buffer) {
  if (!buffer.tensor().defined()) return view_of_pointer(buffer);
  require_writable("A model", buffer.tensor());
  return view_for_update(buffer.tensor());
}

bool overlap(const View& a, const View& b) {
  const auto [a_low, a_high] = span_of(a);
  const auto [b_low, b_high] = span_of(b);
  return a_low < b_high && b_low < a_high;
}

void require_apart(const View& a, const View& b, std::string_view caller) {
  if (a.shape.count() == 0 || b.shape.count() == 0) return;
  // Strided ones may be interleaved.
  const bool are_dense = is_contiguous(a.shape, a.strides) && is_contiguous(b.shape, b.strides);
  if (a.data == b.data || (are_dense && overlap(a, b))) {
    fail("{} got two output buffers that overlap. Give each output memory of its own.", caller);
  }
}

Tensors tensors_of(std::span<const InputBuffer> buffers) {
  Tensors tensors;
  for (const InputBuffer& buffer : buffers) {
    tensors.push_back(buffer.tensor().defined()
                          ? buffer.tensor()
                          : Tensor::from_pointer(buffer.pointer(), buffer.dtype(), buffer.shape()));
  }
  return tensors;
}

void check_output(const OutputBuffer& buffer, const Shape& shape, std::size_t index,
                  std::string_view caller) {
  if (buffer.shape() == shape) return;
  fail<ShapeError>("{} needs a buffer of shape {} for output {}, but got {}.", caller, shape, index,
                   buffer.shape());
}

void check_output_count(std::size_t given, std::size_t count, std::string_view caller) {
  if (given == count) return;
  fail("{} needs a buffer for each of the model's {} outputs, but got {}.", caller, count, given);
}

void store(const Tensors& results, std::span<const OutputBuffer> buffers, std::string_view caller) {
  check_output_count(buffers.size(), results.size(), caller);
  Tensors targets;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const OutputBuffer& buffer = buffers[i];
    check_output(buffer, results[i].shape(), i, caller);
    targets.push_back(buffer.tensor().defined()
                          ? buffer.tensor()
                          : Tensor::wrap(buffer.pointer(), buffer.dtype(), buffer.shape()));
    for (std::size_t j = 0; j < i && suits_plans(targets[i]); ++j) {
      if (suits_plans(targets[j])) require_apart(view_of(targets[j]), view_of(targets[i]), caller);
    }
  }
  for (std::size_t i = 0; i < targets.size(); ++i) targets[i].assign(results[i]);
}

}  // namespace cornu::internal
