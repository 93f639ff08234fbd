// cuDNN's batch normalisation. Parameters are named as in its header.

#include <cmath>
#include <initializer_list>

#include <cornu/tests/standin/library/descriptors.h>

using namespace cornu::standin;

namespace {

/// The checked descriptors of a call.
class Batch {
 public:
  Batch(cudnnBatchNormMode_t mode, std::initializer_list<cudnnTensorDescriptor_t> data,
        cudnnTensorDescriptor_t per_channel, double epsilon)
      : tensor_(TensorDescriptors::at(*data.begin())), type_(real_of(tensor_.type)) {
    require(mode == CUDNN_BATCHNORM_SPATIAL, "the stand-in models only the spatial mode");
    require(epsilon >= CUDNN_BN_MIN_EPSILON, "epsilon is below CUDNN_BN_MIN_EPSILON");
    require(type_ != Real::bfloat16, "batch normalisation is not documented for bfloat16");
    for (cudnnTensorDescriptor_t other : data)
      require(TensorDescriptors::at(other) == tensor_, "the data are described differently");
    require(tensor_.sizes.size() == 4, "the stand-in models only tensors of 4 axes");
    require(tensor_.count() <= INT32_MAX, "a tensor has 2^31 elements or more");
    const int c = tensor_.sizes[1], h = tensor_.sizes[2], w = tensor_.sizes[3];
    require(tensor_.is_packed() || tensor_.strides == std::vector{h * w * c, 1, w * c, c},
            "the data are neither packed NCHW nor packed NHWC");
    require(tensor_.sizes[0] <= 65535, "the batch is larger than 65535");
    const TensorSettings& weights = TensorDescriptors::at(per_channel);
    require(weights.sizes == std::vector{1, c, 1, 1} && weights.is_packed(),
            "the scale and the statistics are not described as a packed (1, C, 1, 1)");
    require(real_of(weights.type) == wide(), "the scale must be float, or double for doubles");
  }

  int channels() const { return tensor_.sizes[1]; }
  double values_per_channel() const { return static_cast<double>(tensor_.count()) / channels(); }

  void require_overwrite(const void* alpha, const void* beta) const {
    require(Reals(alpha, wide()).get(0) == 1 && Reals(beta, wide()).get(0) == 0,
            "the stand-in models only alpha 1 and beta 0, as floats, or doubles for doubles");
  }
  Reals data(const void* first, const char* name) const {
    const Reals values(first, type_);
    values.require_on_device(tensor_.count(), name);
    return values;
  }
  Reals per_channel(const void* first, const char* name) const {
    const Reals values(first, wide());
    values.require_on_device(channels(), name);
    return values;
  }

  /// Visits the position of each value of `channel`.
  template <class Visit>
  void for_each(int channel, const Visit& visit) const {
    const std::vector<int>& strides = tensor_.strides;
    for (int n = 0; n < tensor_.sizes[0]; ++n) {
      for (int pixel = 0; pixel < tensor_.sizes[2] * tensor_.sizes[3]; ++pixel)
        visit(n * strides[0] + channel * strides[1] + pixel * strides[3]);
    }
  }

 private:
  Real wide() const { return type_ == Real::float64 ? type_ : Real::float32; }

  TensorSettings tensor_;
  Real type_;
};

/// The arrays of a forward call.
struct Scaling {
  Scaling(const Batch& checked, const void* in, const void* out, const void* scale,
          const void* bias)
      : batch(checked),
        x(batch.data(in, "x")),
        y(batch.data(out, "y")),
        gamma(batch.per_channel(scale, "bnScale")),
        beta(batch.per_channel(bias, "bnBias")) {}

  void apply(int c, double mean, double inverse) const {
    batch.for_each(
        c, [&](int i) { y.set(i, (x.get(i) - mean) * inverse * gamma.get(c) + beta.get(c)); });
  }

  Batch batch;
  Reals x, y, gamma, beta;
};

}  // namespace

cudnnStatus_t cudnnBatchNormalizationForwardInference(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t yDesc, void* y,
    cudnnTensorDescriptor_t bnScaleBiasMeanVarDesc, const void* bnScale, const void* bnBias,
    const void* estimatedMean, const void* estimatedVariance, double epsilon) {
  return dnn_call(__func__, [&](Machine& m) {
    const Batch batch(mode, {xDesc, yDesc}, bnScaleBiasMeanVarDesc, epsilon);
    batch.require_overwrite(alpha, beta);
    const Scaling scaling(batch, x, y, bnScale, bnBias);
    const Reals mean = batch.per_channel(estimatedMean, "estimatedMean");
    const Reals variance = batch.per_channel(estimatedVariance, "estimatedVariance");
    m.enqueue(stream_of(handle), [=] {
      for (int c = 0; c < batch.channels(); ++c)
        scaling.apply(c, mean.get(c), 1 / std::sqrt(variance.get(c) + epsilon));
    });
  });
}

cudnnStatus_t cudnnBatchNormalizationForwardTraining(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alpha, const void* beta,
    cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t yDesc, void* y,
    cudnnTensorDescriptor_t bnScaleBiasMeanVarDesc, const void* bnScale, const void* bnBias,
    double /*exponentialAverageFactor*/, void* resultRunningMean, void* resultRunningVariance,
    double epsilon, void* resultSaveMean, void* resultSaveInvVariance) {
  return dnn_call(__func__, [&](Machine& m) {
    const Batch batch(mode, {xDesc, yDesc}, bnScaleBiasMeanVarDesc, epsilon);
    batch.require_overwrite(alpha, beta);
    require(resultRunningMean == nullptr && resultRunningVariance == nullptr,
            "the stand-in does not model the running statistics");
    require(batch.values_per_channel() > 1, "a channel has a single value");
    const Scaling scaling(batch, x, y, bnScale, bnBias);
    const Reals means = batch.per_channel(resultSaveMean, "resultSaveMean");
    const Reals inverses = batch.per_channel(resultSaveInvVariance, "resultSaveInvVariance");
    m.enqueue(stream_of(handle), [=] {
      const double count = batch.values_per_channel();
      for (int c = 0; c < batch.channels(); ++c) {
        double total = 0, squares = 0;
        batch.for_each(c, [&](int i) { total += scaling.x.get(i); });
        batch.for_each(c, [&](int i) { squares += std::pow(scaling.x.get(i) - total / count, 2); });
        means.set(c, total / count);
        inverses.set(c, 1 / std::sqrt(squares / count + epsilon));
        scaling.apply(c, means.get(c), inverses.get(c));
      }
    });
  });
}

cudnnStatus_t cudnnBatchNormalizationBackward(
    cudnnHandle_t handle, cudnnBatchNormMode_t mode, const void* alphaDataDiff,
    const void* betaDataDiff, const void* alphaParamDiff, const void* betaParamDiff,
    cudnnTensorDescriptor_t xDesc, const void* x, cudnnTensorDescriptor_t dyDesc, const void* dy,
    cudnnTensorDescriptor_t dxDesc, void* dx, cudnnTensorDescriptor_t dBnScaleBiasDesc,
    const void* bnScale, void* dBnScaleResult, void* dBnBiasResult, double epsilon,
    const void* savedMean, const void* savedInvVariance) {
  return dnn_call(__func__, [&](Machine& m) {
    const Batch batch(mode, {xDesc, dyDesc, dxDesc}, dBnScaleBiasDesc, epsilon);
    batch.require_overwrite(alphaDataDiff, betaDataDiff);
    batch.require_overwrite(alphaParamDiff, betaParamDiff);
    const Reals in = batch.data(x, "x"), g = batch.data(dy, "dy"), out = batch.data(dx, "dx");
    const Reals gamma = batch.per_channel(bnScale, "bnScale");
    const Reals dgamma = batch.per_channel(dBnScaleResult, "dBnScaleResult");
    const Reals dbeta = batch.per_channel(dBnBiasResult, "dBnBiasResult");
    const Reals mean = batch.per_channel(savedMean, "savedMean");
    const Reals inverse = batch.per_channel(savedInvVariance, "savedInvVariance");
    m.enqueue(stream_of(handle), [=] {
      for (int c = 0; c < batch.channels(); ++c) {
        const auto standard = [&](int i) { return (in.get(i) - mean.get(c)) * inverse.get(c); };
        double plain = 0, weighted = 0;
        batch.for_each(c, [&](int i) {
          plain += g.get(i);
          weighted += g.get(i) * standard(i);
        });
        dbeta.set(c, plain);
        dgamma.set(c, weighted);
        batch.for_each(c, [&](int i) {
          const double shared = (plain + standard(i) * weighted) / batch.values_per_channel();
          out.set(i, gamma.get(c) * inverse.get(c) * (g.get(i) - shared));
        });
      }
    });
  });
}
