// cuDNN's convolution. Parameters are named as in its headers.

#include <algorithm>
#include <array>
#include <cstring>
#include <functional>
#include <numeric>

#include <cornu/tests/standin/library/windows.h>

using namespace cornu::standin;

namespace {

using FilterDescriptors = Handles<cudnnFilterDescriptor_t, FilterSettings>;
using ConvolutionDescriptors = Handles<cudnnConvolutionDescriptor_t, ConvolutionSettings>;

/// Which array a pass writes. It reads the other two.
enum Pass : std::uint8_t { kOutput, kInput, kFilter };

/// Algorithm 1 is the one that is modelled. In each pass it is a deterministic product of matrices.
constexpr int kModelled = 1;
constexpr std::size_t kWorkspaceBytes = 1000;

struct Convolution {
  Convolution(Pass written, cudnnTensorDescriptor_t x, cudnnFilterDescriptor_t w,
              cudnnConvolutionDescriptor_t descriptor, cudnnTensorDescriptor_t y)
      : pass(written),
        filter(FilterDescriptors::at(w)),
        conv(ConvolutionDescriptors::at(descriptor)) {
    require(filter.sizes.size() > 2, "the filter's descriptor is not set");
    slide = {TensorDescriptors::at(x),
             TensorDescriptors::at(y),
             {filter.sizes.begin() + 2, filter.sizes.end()},
             conv.padding,
             conv.strides,
             conv.dilation};
    slide.check(real_output(slide.x, filter, conv));
    require(filter.type == slide.x.type && filter.format == CUDNN_TENSOR_NHWC,
            "the filter must have the type and the format of the input");
    require(filter.sizes[1] * conv.groups == slide.x.sizes[1] && filter.sizes[0] % conv.groups == 0,
            "the groups do not divide the channels");
    require(conv.mode == CUDNN_CROSS_CORRELATION, "the stand-in does not flip filters");
    require(conv.precision == (filter.type == CUDNN_DATA_DOUBLE ? filter.type : CUDNN_DATA_FLOAT),
            "the stand-in models only sums in float, or in double for doubles");
    require(conv.math != CUDNN_TENSOR_OP_MATH_ALLOW_CONVERSION, "float may be rounded to half");
  }

  /// As in older versions of cuDNN, some problems have no deterministic gradient.
  bool is_supported() const {
    return pass == kOutput || conv.dilation.size() == 2 ||
           *std::max_element(conv.dilation.begin(), conv.dilation.end()) == 1;
  }
  bool rounds() const { return filter.type == CUDNN_DATA_FLOAT && conv.math != CUDNN_FMA_MATH; }
  std::int64_t filter_count() const {
    return std::accumulate(filter.sizes.begin(), filter.sizes.end(), std::int64_t{1},
                           std::multiplies());
  }

  /// `arrays` are in the order of `Pass`.
  void compute(const std::array<Reals, 3>& arrays, bool adds) const {
    const int inputs = filter.sizes[1], outputs = filter.sizes[0];
    const std::array counts = {slide.y.count(), slide.x.count(), filter_count()};
    const int a = (pass + 1) % 3, b = (pass + 2) % 3;
    std::vector<double> sums(counts.at(pass));
    slide.for_each_window([&](std::int64_t window, const std::vector<Slide::Tap>& taps) {
      for (const auto& [tap, cell] : taps) {
        for (int o = 0; o < outputs; ++o) {
          for (int i = 0; i < inputs; ++i) {
            const std::array at = {window + o, cell + o / (outputs / conv.groups) * inputs + i,
                                   counts[kFilter] / outputs * o + tap * inputs + i};
            const double left = arrays[a].get(at[a]), right = arrays[b].get(at[b]);
            sums[at[pass]] += rounds() ? as_tf32(left) * as_tf32(right) : left * right;
          }
        }
      }
    });
    store(arrays.at(pass), sums, adds);
  }

  Pass pass;
  FilterSettings filter;
  ConvolutionSettings conv;
  Slide slide;
};

/// Before the modelled algorithm come those that tempt: algorithm 0, which in the gradients is not
/// deterministic, and 5, which is an FFT or Winograd one. All suggest tensor cores.
template <class Choice>
void rank(Machine& m, const Convolution& c, int requested, int* returned, Choice* choices) {
  using Algorithm = decltype(Choice::algo);
  require(requested > 0, "no algorithm is asked for");
  ++m.counters.convolution_rankings;
  *returned = 0;
  for (const int algorithm : {0, 5, kModelled}) {
    if (*returned == requested) return;
    const bool runs =
        algorithm == kModelled ? c.is_supported() : algorithm != 0 || c.pass != kOutput;
    choices[(*returned)++] = {static_cast<Algorithm>(algorithm),
                              runs ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED,
                              -1,
                              0,
                              algorithm == 0 ? CUDNN_NON_DETERMINISTIC : CUDNN_DETERMINISTIC,
                              CUDNN_TENSOR_OP_MATH,
                              {}};
  }
}

cudnnStatus_t size_workspace(const Convolution& c, int algorithm, std::size_t* bytes) {
  require(algorithm == kModelled, "the stand-in models only algorithm 1");
  *bytes = kWorkspaceBytes;
  return c.is_supported() ? CUDNN_STATUS_SUCCESS : CUDNN_STATUS_NOT_SUPPORTED;
}

struct Operands {
  const void *y, *x, *w, *alpha, *beta;
  void* workspace;
  std::size_t workspace_bytes;
};

cudnnStatus_t run(Machine& m, cudnnHandle_t handle, const Convolution& c, int algorithm,
                  const Operands& given) {
  std::size_t bytes = 0;
  if (const cudnnStatus_t status = size_workspace(c, algorithm, &bytes)) return status;
  require(given.workspace_bytes >= bytes, "the workspace is too small");
  m.require_device_range(given.workspace, bytes, "the workspace is not on the device");
  const std::array arrays = {c.slide.array(given.y, c.slide.y.count()),
                             c.slide.array(given.x, c.slide.x.count()),
                             c.slide.array(given.w, c.filter_count())};
  const void* written = arrays.at(c.pass).data;
  require((written == given.y) + (written == given.x) + (written == given.w) == 1,
          "the result overwrites an input");
  ++m.counters.convolution_calls;
  if (c.rounds()) ++m.counters.tf32_calls;
  m.enqueue(stream_of(handle), [=, adds = c.slide.accumulates(given.alpha, given.beta)] {
    std::memset(given.workspace, kPoison, bytes);
    c.compute(arrays, adds);
  });
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

cudnnStatus_t cudnnCreateFilterDescriptor(cudnnFilterDescriptor_t* filterDesc) {
  return dnn_call(__func__, [&](Machine&) { *filterDesc = FilterDescriptors::make(); });
}

cudnnStatus_t cudnnDestroyFilterDescriptor(cudnnFilterDescriptor_t filterDesc) {
  return dnn_call(__func__, [&](Machine&) { FilterDescriptors::destroy(filterDesc); });
}

cudnnStatus_t cudnnSetFilterNdDescriptor(cudnnFilterDescriptor_t filterDesc,
                                         cudnnDataType_t dataType, cudnnTensorFormat_t format,
                                         int nbDims, const int filterDimA[]) {
  return dnn_call(__func__, [&](Machine&) {
    require(nbDims > 0, "nbDims is not positive");
    FilterDescriptors::at(filterDesc) = {dataType, format, {filterDimA, filterDimA + nbDims}};
  });
}

cudnnStatus_t cudnnCreateConvolutionDescriptor(cudnnConvolutionDescriptor_t* convDesc) {
  return dnn_call(__func__, [&](Machine&) { *convDesc = ConvolutionDescriptors::make(); });
}

cudnnStatus_t cudnnDestroyConvolutionDescriptor(cudnnConvolutionDescriptor_t convDesc) {
  return dnn_call(__func__, [&](Machine&) { ConvolutionDescriptors::destroy(convDesc); });
}

// Whether this keeps an earlier math type or group count is not documented, so it resets them.
cudnnStatus_t cudnnSetConvolutionNdDescriptor(cudnnConvolutionDescriptor_t convDesc,
                                              int arrayLength, const int padA[],
                                              const int filterStrideA[], const int dilationA[],
                                              cudnnConvolutionMode_t mode,
                                              cudnnDataType_t computeType) {
  return dnn_call(__func__, [&](Machine&) {
    require(arrayLength > 0, "arrayLength is not positive");
    ConvolutionDescriptors::at(convDesc) = {{padA, padA + arrayLength},
                                            {filterStrideA, filterStrideA + arrayLength},
                                            {dilationA, dilationA + arrayLength},
                                            mode,
                                            computeType};
  });
}

cudnnStatus_t cudnnSetConvolutionMathType(cudnnConvolutionDescriptor_t convDesc,
                                          cudnnMathType_t mathType) {
  return dnn_call(__func__,
                  [&](Machine&) { ConvolutionDescriptors::at(convDesc).math = mathType; });
}

cudnnStatus_t cudnnSetConvolutionGroupCount(cudnnConvolutionDescriptor_t convDesc, int groupCount) {
  return dnn_call(__func__, [&](Machine&) {
    require(groupCount > 0, "groupCount is not positive");
    ConvolutionDescriptors::at(convDesc).groups = groupCount;
  });
}

cudnnStatus_t cudnnGetConvolutionForwardAlgorithm_v7(
    cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t srcDesc, cudnnFilterDescriptor_t filterDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t destDesc,
    const int requestedAlgoCount, int* returnedAlgoCount,
    cudnnConvolutionFwdAlgoPerf_t* perfResults) {
  return dnn_call(__func__, [&](Machine& m) {
    rank(m, {kOutput, srcDesc, filterDesc, convDesc, destDesc}, requestedAlgoCount,
         returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataAlgorithm_v7(
    cudnnHandle_t /*handle*/, cudnnFilterDescriptor_t filterDesc, cudnnTensorDescriptor_t diffDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t gradDesc,
    const int requestedAlgoCount, int* returnedAlgoCount,
    cudnnConvolutionBwdDataAlgoPerf_t* perfResults) {
  return dnn_call(__func__, [&](Machine& m) {
    rank(m, {kInput, gradDesc, filterDesc, convDesc, diffDesc}, requestedAlgoCount,
         returnedAlgoCount, perfResults);
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterAlgorithm_v7(
    cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t srcDesc, cudnnTensorDescriptor_t diffDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnFilterDescriptor_t gradDesc,
    const int requestedAlgoCount, int* returnedAlgoCount,
    cudnnConvolutionBwdFilterAlgoPerf_t* perfResults) {
  return dnn_call(__func__, [&](Machine& m) {
    rank(m, {kFilter, srcDesc, gradDesc, convDesc, diffDesc}, requestedAlgoCount, returnedAlgoCount,
         perfResults);
  });
}

cudnnStatus_t cudnnGetConvolutionForwardWorkspaceSize(
    cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t xDesc, cudnnFilterDescriptor_t wDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t yDesc,
    cudnnConvolutionFwdAlgo_t algo, size_t* sizeInBytes) {
  return dnn_call(__func__, [&](Machine&) {
    return size_workspace({kOutput, xDesc, wDesc, convDesc, yDesc}, algo, sizeInBytes);
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardDataWorkspaceSize(
    cudnnHandle_t /*handle*/, cudnnFilterDescriptor_t wDesc, cudnnTensorDescriptor_t dyDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnTensorDescriptor_t dxDesc,
    cudnnConvolutionBwdDataAlgo_t algo, size_t* sizeInBytes) {
  return dnn_call(__func__, [&](Machine&) {
    return size_workspace({kInput, dxDesc, wDesc, convDesc, dyDesc}, algo, sizeInBytes);
  });
}

cudnnStatus_t cudnnGetConvolutionBackwardFilterWorkspaceSize(
    cudnnHandle_t /*handle*/, cudnnTensorDescriptor_t xDesc, cudnnTensorDescriptor_t dyDesc,
    cudnnConvolutionDescriptor_t convDesc, cudnnFilterDescriptor_t gradDesc,
    cudnnConvolutionBwdFilterAlgo_t algo, size_t* sizeInBytes) {
  return dnn_call(__func__, [&](Machine&) {
    return size_workspace({kFilter, xDesc, gradDesc, convDesc, dyDesc}, algo, sizeInBytes);
  });
}

cudnnStatus_t cudnnConvolutionForward(cudnnHandle_t handle, const void* alpha,
                                      cudnnTensorDescriptor_t xDesc, const void* x,
                                      cudnnFilterDescriptor_t wDesc, const void* w,
                                      cudnnConvolutionDescriptor_t convDesc,
                                      cudnnConvolutionFwdAlgo_t algo, void* workSpace,
                                      size_t workSpaceSizeInBytes, const void* beta,
                                      cudnnTensorDescriptor_t yDesc, void* y) {
  return dnn_call(__func__, [&](Machine& m) {
    return run(m, handle, {kOutput, xDesc, wDesc, convDesc, yDesc}, algo,
               {y, x, w, alpha, beta, workSpace, workSpaceSizeInBytes});
  });
}

cudnnStatus_t cudnnConvolutionBackwardData(cudnnHandle_t handle, const void* alpha,
                                           cudnnFilterDescriptor_t wDesc, const void* w,
                                           cudnnTensorDescriptor_t dyDesc, const void* dy,
                                           cudnnConvolutionDescriptor_t convDesc,
                                           cudnnConvolutionBwdDataAlgo_t algo, void* workSpace,
                                           size_t workSpaceSizeInBytes, const void* beta,
                                           cudnnTensorDescriptor_t dxDesc, void* dx) {
  return dnn_call(__func__, [&](Machine& m) {
    return run(m, handle, {kInput, dxDesc, wDesc, convDesc, dyDesc}, algo,
               {dy, dx, w, alpha, beta, workSpace, workSpaceSizeInBytes});
  });
}

cudnnStatus_t cudnnConvolutionBackwardFilter(cudnnHandle_t handle, const void* alpha,
                                             cudnnTensorDescriptor_t xDesc, const void* x,
                                             cudnnTensorDescriptor_t dyDesc, const void* dy,
                                             cudnnConvolutionDescriptor_t convDesc,
                                             cudnnConvolutionBwdFilterAlgo_t algo, void* workSpace,
                                             size_t workSpaceSizeInBytes, const void* beta,
                                             cudnnFilterDescriptor_t dwDesc, void* dw) {
  return dnn_call(__func__, [&](Machine& m) {
    return run(m, handle, {kFilter, xDesc, dwDesc, convDesc, dyDesc}, algo,
               {dy, x, dw, alpha, beta, workSpace, workSpaceSizeInBytes});
  });
}
