#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include <cornu/framework/internal/view.h>

namespace cornu::internal {

/// How a window slides over 1 to 3 spatial axes. On each, tap k of result i reads the input at
/// i * stride + k * dilation - before. What lies outside the input is padding.
struct Windows {
  Shape input, output;                    ///< (batch, spatial..., channels)
  Shape size, strides, dilation, before;  ///< One for each spatial axis.
  std::int64_t groups = 1;

  int rank() const { return size.rank(); }
  /// From the first tap to the last.
  std::int64_t extent(int axis) const { return (size[axis] - 1) * dilation[axis] + 1; }
  /// The padding that the last window reaches into.
  std::int64_t after(int axis) const {
    const std::int64_t end = (output[axis + 1] - 1) * strides[axis] + extent(axis) - before[axis];
    return std::max<std::int64_t>(end - input[axis + 1], 0);
  }
  /// (size..., input channels / groups, output channels)
  Shape kernel() const {
    Shape shape = size;
    shape.push_back(input.back() / groups);
    shape.push_back(output.back());
    return shape;
  }
  /// `details` and all of the above, as the key of a cache.
  std::vector<std::int64_t> key(std::vector<std::int64_t> details) const {
    for (const Shape* part : {&input, &output, &size, &strides, &dilation, &before}) {
      details.insert(details.end(), part->begin(), part->end());
    }
    details.push_back(groups);
    return details;
  }
};

enum class PoolKind : std::uint8_t { max, average };

/// What the forward pass of pooling read and gave, for its gradient. An average needs none of it.
struct PoolRecord {
  View x, y;
  const SavedState* saved = nullptr;
};

/// Calls that spare a training step whole passes over memory. They take contiguous float32 views.
class FusedConvolutions {
 public:
  virtual ~FusedConvolutions() = default;

  /// `Convolutions::convolve`, and then relu.
  virtual void convolve_and_rectify(const Windows& windows, const View& x, const View& kernel,
                                    const View& bias, const View& y) = 0;
  /// The gradients of the kernel and, optionally, of the bias. An optional `gate` is the result of
  /// a relu, through which `dy` is taken back first.
  virtual void weight_gradients(const Windows& windows, const View& x, const View& dy,
                                const View& gate, const View& dkernel, const View& dbias) = 0;
};

/// A backend's library for convolution and pooling. Views are contiguous, of one floating dtype,
/// and of the shapes that `windows` gives. A call that the library cannot make, or would answer
/// otherwise than the generic path, returns false; the op then takes that path.
class Convolutions {
 public:
  virtual ~Convolutions() = default;

  /// `bias`, with one value for each output channel, is optional.
  virtual bool convolve(const Windows& windows, const View& x, const View& kernel, const View& bias,
                        const View& y) = 0;
  virtual bool input_gradient(const Windows& windows, const View& dy, const View& kernel,
                              const View& dx) = 0;
  virtual bool kernel_gradient(const Windows& windows, const View& x, const View& dy,
                               const View& dkernel) = 0;

  /// Windows have no dilation. `saved` is null unless a gradient will follow.
  virtual bool pool(PoolKind kind, const Windows& windows, const View& x, const View& y,
                    std::shared_ptr<SavedState>* saved) = 0;
  /// It may be called more than once for a record.
  virtual bool pool_gradient(PoolKind kind, const Windows& windows, const PoolRecord& record,
                             const View& dy, const View& dx) = 0;

  /// Null if the library has no such calls.
  virtual FusedConvolutions* fused() { return nullptr; }
};

}  // namespace cornu::internal
