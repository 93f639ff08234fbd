#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include <cornu/framework/device.h>
#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/framework/internal/optimizer_steps.h>
#include <cornu/framework/internal/recurrent_call.h>
#include <cornu/framework/internal/view.h>

namespace cornu {

namespace internal {
class Convolutions;
class Normalizations;
class StepEngine;
}  // namespace internal

/// The seam between ops and hardware. Arguments are validated above it, and no view is empty.
/// Outputs are contiguous and overlap no input, unless a method says otherwise. float16 and
/// bfloat16 are computed in float32 and rounded once. Any thread may call any method.
class Backend {
 public:
  using View = internal::View;

  virtual ~Backend() = default;

  virtual Device device() const = 0;
  /// The hardware and library versions, on one line.
  virtual std::string description() const = 0;

  // Memory.

  /// Aligned to 64 bytes. Throws OutOfMemoryError.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* data, std::size_t bytes) noexcept = 0;
  virtual MemoryUsage memory_usage() const = 0;
  virtual void release_cached_memory() = 0;
  /// `host` may be changed or freed as soon as this returns.
  virtual void upload(const void* host, void* device, std::size_t bytes) = 0;
  /// Waits for the values.
  virtual void download(const void* device, void* host, std::size_t bytes) = 0;
  /// Waits for all work given so far. Other calls may return first, but take effect in order.
  virtual void synchronize() = 0;

  // Element by element. All views have one shape, and inputs may have any strides.

  /// Casts as `cast` documents; to bool, anything but 0 is true. `out` may have any strides.
  virtual void copy(const View& x, const View& out) = 0;
  /// `out` may have any strides.
  virtual void fill(Scalar value, const View& out) = 0;
  /// out[i] = start + i * step, for `out` of rank 1.
  virtual void iota(Scalar start, Scalar step, const View& out) = 0;
  /// `out` may also be `x` itself, with its strides.
  virtual void unary(internal::Unary kind, const View& x, const View& out) = 0;
  virtual void binary(internal::Binary kind, const View& a, const View& b, const View& out) = 0;
  virtual void compare(internal::Comparison kind, const View& a, const View& b,
                       const View& out) = 0;
  virtual void select(const View& condition, const View& a, const View& b, const View& out) = 0;
  /// For floating dtypes.
  virtual void random(internal::Distribution kind, internal::RandomKey key, const View& out) = 0;

  // Along the middle axis of a contiguous `x` of shape (outer, n, inner).

  /// `out` is (outer, 1, inner).
  virtual void reduce(internal::Reduction kind, const View& x, const View& out) = 0;
  /// For the dtypes that `sum` gets.
  virtual void cumulative_sum(const View& x, const View& out) = 0;
  /// out[o, j, i] = x[o, indices[o, j, i], i]. `indices` is int32 or int64, and may have any
  /// strides. With `from_end`, a negative one counts from the end. Throws IndexError.
  virtual void gather(const View& x, const View& indices, bool from_end, const View& out) = 0;
  /// The gradient of `gather`: out[o, indices[o, j, i], i] += x[o, j, i], for floating dtypes.
  /// The indices are in range, and negative ones count from the end.
  virtual void scatter_add(const View& x, const View& indices, const View& out) = 0;

  /// The int32 positions, (rows, k), of the k largest in each row of a contiguous (rows, n).
  /// Largest first, NaN above all, equal values in their order.
  virtual void top_k(const View& x, const View& positions) = 0;

  /// (batch, m, k) by (batch, k, n), for floating dtypes, plus an optional contiguous `bias` (n).
  /// In `a` and in `b`, strides are not negative, the batch stride may be 0, and of the other two
  /// one is 1 and one at least the size of the axis whose stride is 1.
  virtual void matmul(const View& a, const View& b, const View& bias, const View& out) = 0;

  // Fused calls, on contiguous floating views. Where one is declined, the op runs as a composition.

  /// Why this backend will not make the call, or nothing if it will.
  virtual std::optional<std::string> declines(internal::FusedCall call, DType dtype) const = 0;

  /// For a composite kind, in float32 or float64.
  virtual void activate(internal::ActivationKind kind, const View& x, const View& out) = 0;
  /// Over each row of (rows, n).
  virtual void softmax(const View& x, bool logarithm, const View& out) = 0;
  /// loss[r] = logsumexp(logits[r]) - logits[r, labels[r]], for int32 or int64 labels.
  /// Throws IndexError.
  virtual void softmax_loss(const View& logits, const View& labels, const View& loss) = 0;
  /// out[r] = (softmax(logits[r]) - one_hot(labels[r])) * loss_gradient[r].
  virtual void softmax_loss_gradient(const View& logits, const View& labels,
                                     const View& loss_gradient, const View& out) = 0;
  /// out = u >= float(rate) ? x * (1 / (1 - rate)) : 0, where u is the float32 uniform draw that
  /// `random` gives for `key`.
  virtual void dropout(const View& x, double rate, internal::RandomKey key, const View& out) = 0;
  /// Dropout from a library's own random stream, for runs that nobody seeded. Returns the mask.
  virtual std::unique_ptr<internal::SavedState> library_dropout(const View& x, double rate,
                                                                const View& out) = 0;
  /// Applies that mask to `x`, as often as asked.
  virtual void library_dropout_gradient(const internal::SavedState& mask, const View& x,
                                        const View& out) = 0;
  virtual void sgd_step(const internal::SgdStep& step) = 0;
  virtual void rmsprop_step(const internal::RmspropStep& step) = 0;
  virtual void adam_step(const internal::AdamStep& step) = 0;

  /// Why this build cannot run such a call on `path`, or nothing if it can. It is asked only about
  /// paths that the layer's options and the mask permit.
  virtual std::optional<std::string> declines_recurrent(Path path,
                                                        const internal::RecurrentSpec& spec,
                                                        DType dtype,
                                                        bool will_differentiate) const = 0;
  /// Returns state only if `call.will_differentiate`.
  virtual std::unique_ptr<internal::SavedState> recurrent(const internal::RecurrentCall& call) = 0;
  /// `call` has the forward pass's inputs and `output`s, unchanged. This uses up `saved`.
  virtual void recurrent_gradient(const internal::RecurrentCall& call, internal::SavedState& saved,
                                  const internal::RecurrentGradients& gradients) = 0;

  // Families of calls that have an interface of their own. Null where a backend has none.

  /// Convolution and pooling.
  virtual internal::Convolutions* convolutions() { return nullptr; }
  /// Batch and layer normalisation.
  virtual internal::Normalizations* normalizations() { return nullptr; }
  /// Runs the traced step of a user's cell over a sequence.
  virtual internal::StepEngine* step_engine() { return nullptr; }
};

}  // namespace cornu
