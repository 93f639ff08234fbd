#pragma once

#include <optional>
#include <vector>

#include <cornu/backends/cuda/dnn.h>
#include <cornu/framework/internal/convolutions.h>

namespace cornu::internal::cuda {

/// Device memory for cuDNN to read or write: a view's own, or a buffer that stands in for it.
struct Staged {
  Buffer buffer;
  void* data = nullptr;
};

/// Uninitialised.
Staged staging(Context& context, const Shape& shape, DType dtype);
/// The values of a contiguous view, at an address that suits all of cuDNN's kernels.
Staged aligned(Context& context, const View& x);

/// `Windows` as cuDNN takes them: over 2 or 3 axes, with as much padding after as before. Where
/// that would give other windows, the input is copied into a frame that holds the padding.
class EvenWindows {
 public:
  /// Nothing if a size is beyond cuDNN's 32 bits.
  static std::optional<EvenWindows> of(const Windows& windows);

  int rank() const { return static_cast<int>(size.size()); }
  bool is_framed() const { return frame_ != input_; }
  TensorDescriptor input_descriptor(DType dtype) const;
  TensorDescriptor output_descriptor(DType dtype) const;

  /// The input, in its frame of `padding_value` if it needs one.
  Staged input(Context& context, const View& x, double padding_value = 0) const;
  /// Where cuDNN is to write the input's gradient, which `finish` then brings to `dx`.
  Staged blank(Context& context, const View& dx) const;
  void finish(Context& context, const Staged& written, const View& dx) const;

  std::vector<int> size, strides, dilation, padding;

 private:
  explicit EvenWindows(const Windows& windows);
  View inside(const Staged& frame, DType dtype) const;

  Shape input_, frame_, output_, before_;
};

/// False if cuDNN has no way to run the call. Any other failure is thrown.
bool ran(cudnnStatus_t status, const char* call);

}  // namespace cornu::internal::cuda
