#include <cornu/backends/cuda/convolution/even_windows.h>

#include <cstddef>
#include <cstdint>

#include <cornu/backends/cuda/primitives.h>

namespace cornu::internal::cuda {
namespace {

/// cuDNN lists the channels second, wherever they lie.
TensorDescriptor channels_last_descriptor(DType dtype, Shape shape) {
  if (shape.rank() == 3) shape = shape.inserted(1, 1);
  const Shape sizes = shape.without(-1).inserted(1, shape.back());
  const Shape strides = row_major(shape).without(-1).inserted(1, 1);
  TensorDescriptor descriptor;
  check(cudnnCreateTensorDescriptor(Into(descriptor)), "cudnnCreateTensorDescriptor");
  check(cudnnSetTensorNdDescriptor(descriptor.get(), cudnn_type(dtype), shape.rank(),
                                   std::vector<int>(sizes.begin(), sizes.end()).data(),
                                   std::vector<int>(strides.begin(), strides.end()).data()),
        "cudnnSetTensorNdDescriptor");
  return descriptor;
}

}  // namespace

Staged staging(Context& context, const Shape& shape, DType dtype) {
  Staged staged{context.buffer(shape.count() * size_of(dtype))};
  staged.data = staged.buffer.data();
  return staged;
}

Staged aligned(Context& context, const View& x) {
  constexpr std::uintptr_t kAlignment = 16;
  if (reinterpret_cast<std::uintptr_t>(x.data) % kAlignment == 0) return {{}, x.data};
  Staged copy = staging(context, x.shape, x.dtype);
  context.copy_bytes(x.data, copy.data, copy.buffer.size());
  return copy;
}

std::optional<EvenWindows> EvenWindows::of(const Windows& windows) {
  auto padded = static_cast<double>(windows.input.front() * windows.input.back());
  for (int axis = 0; axis < windows.rank(); ++axis) {
    padded *= static_cast<double>(windows.input[axis + 1] + 2 * windows.extent(axis));
  }
  if (padded > kMostCudnnElements || windows.output.count() > kMostCudnnElements) return {};
  return EvenWindows(windows);
}

EvenWindows::EvenWindows(const Windows& windows)
    : input_(windows.input), frame_(windows.input), output_(windows.output) {
  if (windows.rank() == 1) {
    size = strides = dilation = {1};
    padding = {0};
  }
  for (int axis = 0; axis < windows.rank(); ++axis) {
    const std::int64_t before = windows.before[axis];
    const std::int64_t room = input_[axis + 1] + 2 * before - windows.extent(axis);
    const bool even = room >= 0 && room / windows.strides[axis] + 1 == output_[axis + 1];
    if (!even) frame_[axis + 1] += before + windows.after(axis);
    before_.push_back(even ? 0 : before);
    padding.push_back(even ? static_cast<int>(before) : 0);
    size.push_back(static_cast<int>(windows.size[axis]));
    strides.push_back(static_cast<int>(windows.strides[axis]));
    dilation.push_back(static_cast<int>(windows.dilation[axis]));
  }
}

TensorDescriptor EvenWindows::input_descriptor(DType dtype) const {
  return channels_last_descriptor(dtype, frame_);
}

TensorDescriptor EvenWindows::output_descriptor(DType dtype) const {
  return channels_last_descriptor(dtype, output_);
}

View EvenWindows::inside(const Staged& frame, DType dtype) const {
  const Shape steps = row_major(frame_);
  std::int64_t first = 0;
  for (int axis = 0; axis < before_.rank(); ++axis) first += before_[axis] * steps[axis + 1];
  return {static_cast<std::byte*>(frame.data) + first * size_of(dtype), dtype, input_, steps};
}

Staged EvenWindows::input(Context& context, const View& x, double padding_value) const {
  if (!is_framed()) return aligned(context, x);
  Staged frame = staging(context, frame_, x.dtype);
  fill(context, padding_value, packed_view(frame.data, x.dtype, frame_));
  copy(context, x, inside(frame, x.dtype));
  return frame;
}

Staged EvenWindows::blank(Context& context, const View& dx) const {
  return is_framed() ? staging(context, frame_, dx.dtype) : Staged{{}, dx.data};
}

void EvenWindows::finish(Context& context, const Staged& written, const View& dx) const {
  if (is_framed()) copy(context, inside(written, dx.dtype), dx);
}

bool ran(cudnnStatus_t status, const char* call) {
  if (is_unsupported(status)) return false;
  check(status, call);
  return true;
}

}  // namespace cornu::internal::cuda
