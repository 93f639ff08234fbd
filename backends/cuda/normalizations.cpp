#include <cornu/backends/cuda/normalizations.h>

#include <cornu/backends/cuda/dnn.h>
#include <cornu/backends/cuda/factor.h>

namespace cornu::internal::cuda {
namespace {

/// cuDNN answers NOT_SUPPORTED to an inference batch beyond this.
constexpr std::int64_t kLargestBatch = 65535;
constexpr cudnnBatchNormMode_t kMode = CUDNN_BATCHNORM_SPATIAL;

/// With channels last, all positions are the rows of one NHWC image, so no batch is too large.
TensorDescriptor image_descriptor(const View& x) {
  if (x.shape[2] > 1) return tensor_descriptor(x.dtype, x.shape.inserted(3, 1));
  const auto rows = static_cast<int>(x.shape[0]), channels = static_cast<int>(x.shape[1]);
  const int sizes[] = {1, channels, rows, 1}, strides[] = {rows * channels, 1, channels, channels};
  TensorDescriptor descriptor;
  check(cudnnCreateTensorDescriptor(Into(descriptor)), "cudnnCreateTensorDescriptor");
  check(cudnnSetTensorNdDescriptor(descriptor.get(), cudnn_type(x.dtype), 4, sizes, strides),
        "cudnnSetTensorNdDescriptor");
  return descriptor;
}

/// What each of the three calls is given.
struct Operands {
  explicit Operands(const NormalizationCall& call)
      : data(image_descriptor(call.x)),
        channels(tensor_descriptor(call.gamma.dtype, {1, call.x.shape[1], 1, 1})),
        one(factor(call.x.dtype, true)),
        zero(factor(call.x.dtype, false)) {}

  TensorDescriptor data, channels;
  const void* one;
  const void* zero;
};

}  // namespace

std::optional<std::string> CudnnNormalizations::declines(NormalizationKind kind, DType dtype,
                                                         const Shape& shape) const {
  if (kind != NormalizationKind::batch) return "only batch normalisation goes through cuDNN";
  if (dtype == DType::bfloat16) return "cuDNN's batch normalisation is not documented for bfloat16";
  if (shape.count() > kMostCudnnElements || (shape[2] > 1 && shape[0] > kLargestBatch))
    return "the batch is too large for cuDNN's batch normalisation";
  if (shape[0] * shape[2] < 2) return "cuDNN's batch normalisation needs two values in a channel";
  return std::nullopt;
}

void CudnnNormalizations::normalize(const NormalizationCall& call,
                                    const NormalizationStatistics& statistics, const View& out) {
  const auto lock = context_.enter();
  const Operands in(call);
  // The layer keeps the moving statistics: cuDNN's would have the unbiased variance.
  check(cudnnBatchNormalizationForwardTraining(
            context_.cudnn(), kMode, in.one, in.zero, in.data.get(), call.x.data, in.data.get(),
            out.data, in.channels.get(), call.gamma.data, call.beta.data, 0.0, nullptr, nullptr,
            call.epsilon, statistics.mean.data, statistics.inverse_deviation.data),
        "cudnnBatchNormalizationForwardTraining");
}

void CudnnNormalizations::gradient(const NormalizationCall& call,
                                   const NormalizationStatistics& statistics,
                                   const View& out_gradient,
                                   const NormalizationGradients& gradients) {
  const auto lock = context_.enter();
  const Operands in(call);
  check(cudnnBatchNormalizationBackward(
            context_.cudnn(), kMode, in.one, in.zero, in.one, in.zero, in.data.get(), call.x.data,
            in.data.get(), out_gradient.data, in.data.get(), gradients.x.data, in.channels.get(),
            call.gamma.data, gradients.gamma.data, gradients.beta.data, call.epsilon,
            statistics.mean.data, statistics.inverse_deviation.data),
        "cudnnBatchNormalizationBackward");
}

void CudnnNormalizations::normalize_with(const NormalizationCall& call, const View& mean,
                                         const View& variance, const View& out) {
  const auto lock = context_.enter();
  const Operands in(call);
  check(cudnnBatchNormalizationForwardInference(context_.cudnn(), kMode, in.one, in.zero,
                                                in.data.get(), call.x.data, in.data.get(), out.data,
                                                in.channels.get(), call.gamma.data, call.beta.data,
                                                mean.data, variance.data, call.epsilon),
        "cudnnBatchNormalizationForwardInference");
}

}  // namespace cornu::internal::cuda
