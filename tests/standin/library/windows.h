#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include <cornu/tests/standin/library/descriptors.h>

namespace cornu::standin {

struct FilterSettings {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  cudnnTensorFormat_t format = CUDNN_TENSOR_NCHW;
  std::vector<int> sizes = {};
};

struct ConvolutionSettings {
  std::vector<int> padding = {}, strides = {}, dilation = {};
  cudnnConvolutionMode_t mode = CUDNN_CONVOLUTION;
  cudnnDataType_t precision = CUDNN_DATA_FLOAT;
  cudnnMathType_t math = CUDNN_DEFAULT_MATH;
  int groups = 1;
};

struct PoolingSettings {
  cudnnPoolingMode_t mode = CUDNN_POOLING_MAX;
  cudnnNanPropagation_t nan = CUDNN_NOT_PROPAGATE_NAN;
  std::vector<int> size = {}, padding = {}, strides = {};
};

// The sizes that the real cuDNN gives the output. It is a violation if it refuses a descriptor.
std::vector<int> real_output(const TensorSettings& x, const FilterSettings& filter,
                             const ConvolutionSettings& conv);
std::vector<int> real_output(const TensorSettings& x, const PoolingSettings& pooling);

/// A window that slides from `x` to `y`, whose channels must come last.
struct Slide {
  TensorSettings x, y;
  std::vector<int> size, padding, strides, dilation;

  /// Against the sizes that the real cuDNN gave.
  void check(const std::vector<int>& output) const;
  /// An array of one of the two tensors, or of a filter.
  Reals array(const void* data, std::int64_t count) const;
  /// `alpha` must be 1, and `beta` 0 or 1. Says whether the result is added to what is there.
  bool accumulates(const void* alpha, const void* beta) const;

  struct Tap {
    int number;         ///< In row-major order.
    std::int64_t cell;  ///< Where its channels start in `x`.
  };
  /// Visits each window with where its channels start in `y`, and its taps that are not padding.
  void for_each_window(
      const std::function<void(std::int64_t, const std::vector<Tap>&)>& visit) const;
};

/// Writes `values`, or adds them.
void store(const Reals& out, const std::vector<double>& values, bool accumulates);

}  // namespace cornu::standin
