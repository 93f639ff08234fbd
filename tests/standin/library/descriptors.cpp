// cuDNN's handle and descriptors. Parameters are named as in its headers.

#include <cornu/tests/standin/library/descriptors.h>

#include <algorithm>
#include <cstdio>
#include <utility>

using namespace cornu::standin;

namespace {

thread_local std::string last_error;

constexpr cudnnStatus_t kBad = CUDNN_STATUS_BAD_PARAM, kUnsupported = CUDNN_STATUS_NOT_SUPPORTED;

bool is_real(cudnnDataType_t type) {
  return type == CUDNN_DATA_FLOAT || type == CUDNN_DATA_DOUBLE || type == CUDNN_DATA_HALF ||
         type == CUDNN_DATA_BFLOAT16;
}

cudnnStatus_t status_of(const TensorSettings& s) {
  const auto positive = [](const std::vector<int>& list) {
    return std::all_of(list.begin(), list.end(), [](int n) { return n > 0; });
  };
  if (s.sizes.size() < 2 || s.sizes.size() > CUDNN_DIM_MAX) return kUnsupported;
  if (!positive(s.sizes) || !positive(s.strides)) return kBad;
  return s.count() >= std::int64_t{1} << 32 ? kUnsupported : CUDNN_STATUS_SUCCESS;
}

bool takes_types(const RnnSettings& s) {
  const bool standard = s.algorithm == CUDNN_RNN_ALGO_STANDARD;
  if (s.precision == CUDNN_DATA_FLOAT) return is_real(s.type) && s.type != CUDNN_DATA_DOUBLE;
  if (s.precision != s.type) return false;
  if (s.type == CUDNN_DATA_DOUBLE) return standard || s.algorithm == CUDNN_RNN_ALGO_PERSIST_DYNAMIC;
  return s.type == CUDNN_DATA_HALF && standard;
}

cudnnStatus_t status_of(const RnnSettings& s) {
  const bool standard = s.algorithm == CUDNN_RNN_ALGO_STANDARD;
  if (!standard && s.bias != CUDNN_RNN_DOUBLE_BIAS) return kUnsupported;
  if (std::min({s.inputs, s.units, s.projection, s.layers}) < 1 ||
      s.flags > CUDNN_RNN_PADDED_IO_ENABLED)
    return kBad;
  const bool can_project = s.projection < s.units && s.cell == CUDNN_LSTM && standard;
  if (s.projection != s.units && !can_project) return kUnsupported;
  return takes_types(s) ? CUDNN_STATUS_SUCCESS : kUnsupported;
}

cudnnStatus_t status_of(const SequenceSettings& s) {
  if (std::min({s.steps, s.rows, s.width}) < 1) return kBad;
  if (s.steps > 65535 || !is_real(s.type)) return kUnsupported;
  const auto [shortest, longest] = std::minmax_element(s.lengths.begin(), s.lengths.end());
  if (*shortest < (s.is_packed() ? 1 : 0) || *longest > s.steps) return kBad;
  const bool in_order =
      s.lengths.front() == s.steps && std::is_sorted(s.lengths.rbegin(), s.lengths.rend());
  return s.is_packed() && !in_order ? kBad : CUDNN_STATUS_SUCCESS;
}

/// Stores `settings` if they are valid. The real cuDNN is asked too, and must say the same.
template <class Settings>
cudnnStatus_t set(Machine& machine, Settings& descriptor, Settings settings) {
  const cudnnStatus_t status = status_of(settings), real = real_status(settings);
  ++machine.counters.descriptors_checked;
  if (CUDNN_STATUS_CATEGORY(real) != status) {
    throw Violation{"the stand-in answers " + std::to_string(status) + " and the real cuDNN " +
                    std::to_string(real)};
  }
  if (status == CUDNN_STATUS_SUCCESS) descriptor = std::move(settings);
  return status;
}

}  // namespace

namespace cornu::standin {

std::int64_t TensorSettings::count() const {
  std::int64_t product = 1;
  for (const int size : sizes) product *= size;
  return product;
}

bool TensorSettings::is_packed() const {
  std::int64_t dense = 1;
  for (std::size_t axis = sizes.size(); axis-- > 0; dense *= sizes[axis]) {
    if (strides[axis] != dense) return false;
  }
  return !sizes.empty();
}

std::int64_t SequenceSettings::at(int row, int step) const {
  if (layout == CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED)
    return (std::int64_t{row} * steps + step) * width;
  if (!is_packed()) return (std::int64_t{step} * rows + row) * width;
  std::int64_t before = row;
  for (const int length : lengths) before += std::min(length, step);
  return before * width;
}

std::int64_t SequenceSettings::count() const {
  return is_packed() ? at(0, steps) : std::int64_t{steps} * rows * width;
}

Real real_of(cudnnDataType_t type) {
  require(is_real(type), "the stand-in models only floating types");
  if (type == CUDNN_DATA_FLOAT) return Real::float32;
  if (type == CUDNN_DATA_DOUBLE) return Real::float64;
  return type == CUDNN_DATA_HALF ? Real::float16 : Real::bfloat16;
}

cudaStream_t stream_of(cudnnHandle_t handle) {
  require(DnnHandles::at(handle).device == current_device(),
          "the handle belongs to another device");
  return DnnHandles::at(handle).stream;
}

void set_last_dnn_error(const std::string& message) { last_error = message; }

}  // namespace cornu::standin

size_t cudnnGetVersion() { return CUDNN_VERSION; }
size_t cudnnGetCudartVersion() { return CUDART_VERSION; }

const char* cudnnGetErrorString(cudnnStatus_t status) {
  return CUDNN_STATUS_CATEGORY(status) == kUnsupported ? "CUDNN_STATUS_NOT_SUPPORTED"
                                                       : "CUDNN_STATUS_BAD_PARAM";
}

void cudnnGetLastErrorString(char* message, size_t max_size) {
  std::snprintf(message, max_size, "%s", std::exchange(last_error, {}).c_str());
}

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  return dnn_call(__func__, [&](Machine& m) {
    m.require_no_capture(false);
    *handle = DnnHandles::make({current_device()});
  });
}

cudnnStatus_t cudnnDestroy(cudnnHandle_t handle) {
  return dnn_call(__func__, [&](Machine&) { DnnHandles::destroy(handle); });
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t streamId) {
  return dnn_call(__func__, [&](Machine&) { DnnHandles::at(handle).stream = streamId; });
}

cudnnStatus_t cudnnCreateTensorDescriptor(cudnnTensorDescriptor_t* tensorDesc) {
  return dnn_call(__func__, [&](Machine&) { *tensorDesc = TensorDescriptors::make(); });
}

cudnnStatus_t cudnnDestroyTensorDescriptor(cudnnTensorDescriptor_t tensorDesc) {
  return dnn_call(__func__, [&](Machine&) { TensorDescriptors::destroy(tensorDesc); });
}

cudnnStatus_t cudnnSetTensorNdDescriptor(cudnnTensorDescriptor_t tensorDesc,
                                         cudnnDataType_t dataType, int nbDims, const int dimA[],
                                         const int strideA[]) {
  return dnn_call(__func__, [&](Machine& m) {
    require(nbDims > 0, "nbDims is not positive");
    return set(m, TensorDescriptors::at(tensorDesc),
               {dataType, {dimA, dimA + nbDims}, {strideA, strideA + nbDims}});
  });
}

cudnnStatus_t cudnnGetTensorNdDescriptor(cudnnTensorDescriptor_t tensorDesc, int nbDimsRequested,
                                         cudnnDataType_t* dataType, int* nbDims, int dimA[],
                                         int strideA[]) {
  return dnn_call(__func__, [&](Machine&) {
    const TensorSettings& settings = TensorDescriptors::at(tensorDesc);
    *dataType = settings.type;
    *nbDims = static_cast<int>(settings.sizes.size());
    std::copy_n(settings.sizes.begin(), std::min(*nbDims, nbDimsRequested), dimA);
    std::copy_n(settings.strides.begin(), std::min(*nbDims, nbDimsRequested), strideA);
  });
}

cudnnStatus_t cudnnCreateRNNDescriptor(cudnnRNNDescriptor_t* rnnDesc) {
  return dnn_call(__func__, [&](Machine&) { *rnnDesc = RnnDescriptors::make(); });
}

cudnnStatus_t cudnnDestroyRNNDescriptor(cudnnRNNDescriptor_t rnnDesc) {
  return dnn_call(__func__, [&](Machine&) { RnnDescriptors::destroy(rnnDesc); });
}

// With one layer, which is all that the stand-in runs, dropout does nothing.
cudnnStatus_t cudnnSetRNNDescriptor_v8(cudnnRNNDescriptor_t rnnDesc, cudnnRNNAlgo_t algo,
                                       cudnnRNNMode_t cellMode, cudnnRNNBiasMode_t biasMode,
                                       cudnnDirectionMode_t dirMode, cudnnRNNInputMode_t inputMode,
                                       cudnnDataType_t dataType, cudnnDataType_t mathPrec,
                                       cudnnMathType_t mathType, int32_t inputSize,
                                       int32_t hiddenSize, int32_t projSize, int32_t numLayers,
                                       cudnnDropoutDescriptor_t /*dropoutDesc*/,
                                       uint32_t auxFlags) {
  return dnn_call(__func__, [&](Machine& m) {
    return set(m, RnnDescriptors::at(rnnDesc),
               {algo, cellMode, biasMode, dirMode, inputMode, dataType, mathPrec, mathType,
                inputSize, hiddenSize, projSize, numLayers, auxFlags});
  });
}

cudnnStatus_t cudnnCreateRNNDataDescriptor(cudnnRNNDataDescriptor_t* rnnDataDesc) {
  return dnn_call(__func__, [&](Machine&) { *rnnDataDesc = SequenceDescriptors::make(); });
}

cudnnStatus_t cudnnDestroyRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc) {
  return dnn_call(__func__, [&](Machine&) { SequenceDescriptors::destroy(rnnDataDesc); });
}

cudnnStatus_t cudnnSetRNNDataDescriptor(cudnnRNNDataDescriptor_t rnnDataDesc,
                                        cudnnDataType_t dataType, cudnnRNNDataLayout_t layout,
                                        int maxSeqLength, int batchSize, int vectorSize,
                                        const int seqLengthArray[], void* paddingFill) {
  return dnn_call(__func__, [&](Machine& m) {
    require(seqLengthArray != nullptr && !m.memory.is_device_address(seqLengthArray),
            "the lengths must be on the host");
    const bool has_fill = paddingFill != nullptr && is_real(dataType);
    return set(m, SequenceDescriptors::at(rnnDataDesc),
               {dataType,
                layout,
                maxSeqLength,
                batchSize,
                vectorSize,
                {seqLengthArray, seqLengthArray + std::max(batchSize, 0)},
                has_fill ? Reals(paddingFill, real_of(dataType)).get(0) : 0,
                has_fill});
  });
}
