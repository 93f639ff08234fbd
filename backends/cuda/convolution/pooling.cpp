#include <limits>
#include <optional>

#include <cornu/backends/cuda/convolution/convolutions.h>
#include <cornu/backends/cuda/convolution/even_windows.h>
#include <cornu/backends/cuda/factor.h>

namespace cornu::internal::cuda {
namespace {

constexpr double kBelowAll = -std::numeric_limits<double>::infinity();

struct Pooling {
  /// Nothing for an average in a frame, whose padding would count.
  static std::optional<Pooling> of(PoolKind kind, const Windows& windows, DType dtype) {
    const std::optional<EvenWindows> even = EvenWindows::of(windows);
    if (!even || (kind == PoolKind::average && even->is_framed())) return {};
    Pooling made{*even, even->input_descriptor(dtype), even->output_descriptor(dtype), {}};
    check(cudnnCreatePoolingDescriptor(Into(made.descriptor)), "cudnnCreatePoolingDescriptor");
    const cudnnStatus_t status = cudnnSetPoolingNdDescriptor(
        made.descriptor.get(),
        kind == PoolKind::max ? CUDNN_POOLING_MAX_DETERMINISTIC
                              : CUDNN_POOLING_AVERAGE_COUNT_EXCLUDE_PADDING,
        CUDNN_PROPAGATE_NAN, even->rank(), even->size.data(), even->padding.data(),
        even->strides.data());
    if (!ran(status, "cudnnSetPoolingNdDescriptor")) return {};
    return made;
  }

  EvenWindows windows;
  TensorDescriptor input, output;
  Owned<cudnnPoolingDescriptor_t, cudnnDestroyPoolingDescriptor> descriptor;
};

}  // namespace

bool CudnnConvolutions::pool(PoolKind kind, const Windows& windows, const View& x, const View& y,
                             std::shared_ptr<SavedState>* /*saved*/) {
  const auto lock = context_.enter();
  const std::optional<Pooling> p = Pooling::of(kind, windows, x.dtype);
  if (!p) return false;
  const Staged input = p->windows.input(context_, x, kBelowAll);
  return ran(cudnnPoolingForward(context_.cudnn(), p->descriptor.get(), factor(x.dtype, true),
                                 p->input.get(), input.data, factor(x.dtype, false),
                                 p->output.get(), y.data),
             "cudnnPoolingForward");
}

bool CudnnConvolutions::pool_gradient(PoolKind kind, const Windows& windows,
                                      const PoolRecord& record, const View& dy, const View& dx) {
  const auto lock = context_.enter();
  const std::optional<Pooling> p = Pooling::of(kind, windows, dy.dtype);
  if (!p) return false;
  // An average reads neither array of the forward pass, so any memory of their sizes will do.
  const bool is_max = kind == PoolKind::max;
  const Staged x = is_max ? p->windows.input(context_, record.x, kBelowAll)
                          : staging(context_, dx.shape, dx.dtype);
  const Staged from = aligned(context_, dy), to = p->windows.blank(context_, dx);
  const cudnnStatus_t status = cudnnPoolingBackward(
      context_.cudnn(), p->descriptor.get(), factor(dy.dtype, true), p->output.get(),
      is_max ? record.y.data : from.data, p->output.get(), from.data, p->input.get(), x.data,
      factor(dy.dtype, false), p->input.get(), to.data);
  if (!ran(status, "cudnnPoolingBackward")) return false;
  p->windows.finish(context_, to, dx);
  return true;
}

}  // namespace cornu::internal::cuda
