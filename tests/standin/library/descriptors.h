#pragma once

#include <cudnn.h>

#include <vector>

#include <cornu/tests/standin/library/reals.h>

namespace cornu::standin {

struct Dnn {
  int device = 0;
  cudaStream_t stream = nullptr;
};

struct TensorSettings {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  std::vector<int> sizes = {}, strides = {};

  std::int64_t count() const;
  /// Strictly: an axis of size 1 must have the dense stride too.
  bool is_packed() const;
  friend bool operator==(const TensorSettings&, const TensorSettings&) = default;
};

struct RnnSettings {
  cudnnRNNAlgo_t algorithm;
  cudnnRNNMode_t cell;
  cudnnRNNBiasMode_t bias;
  cudnnDirectionMode_t direction;
  cudnnRNNInputMode_t input_mode;
  cudnnDataType_t type, precision;
  cudnnMathType_t math;
  int inputs, units, projection, layers;
  std::uint32_t flags;

  int directions() const { return direction == CUDNN_BIDIRECTIONAL ? 2 : 1; }
  int gates() const { return cell == CUDNN_LSTM ? 4 : (cell == CUDNN_GRU ? 3 : 1); }
  friend bool operator==(const RnnSettings&, const RnnSettings&) = default;
};

struct SequenceSettings {
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  cudnnRNNDataLayout_t layout = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED;
  int steps = 0, rows = 0, width = 0;
  std::vector<int> lengths = {};
  /// What padded outputs get.
  double fill = 0;
  bool has_fill = false;

  /// Where a row's step starts, in elements.
  std::int64_t at(int row, int step) const;
  std::int64_t count() const;
  bool is_packed() const { return layout == CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED; }
};

using DnnHandles = Handles<cudnnHandle_t, Dnn>;
using TensorDescriptors = Handles<cudnnTensorDescriptor_t, TensorSettings>;
using RnnDescriptors = Handles<cudnnRNNDescriptor_t, RnnSettings>;
using SequenceDescriptors = Handles<cudnnRNNDataDescriptor_t, SequenceSettings>;

Real real_of(cudnnDataType_t type);
/// The handle's stream. The handle must be of the current device.
cudaStream_t stream_of(cudnnHandle_t handle);
void set_last_dnn_error(const std::string& message);

/// The body of a cuDNN call, which returns nothing or a status.
template <class Body>
cudnnStatus_t dnn_call(const char* name, const Body& body) {
  return guarded(name, CUDNN_STATUS_BAD_PARAM, [&](Machine& machine) {
    try {
      if constexpr (std::is_void_v<decltype(body(machine))>) {
        body(machine);
        return CUDNN_STATUS_SUCCESS;
      } else {
        return body(machine);
      }
    } catch (const Violation& violation) {
      set_last_dnn_error(violation.rule);
      throw;
    }
  });
}

// What the real cuDNN, which checks descriptors without a GPU, says to the same settings.
cudnnStatus_t real_status(const TensorSettings& settings);
cudnnStatus_t real_status(const RnnSettings& settings);
cudnnStatus_t real_status(const SequenceSettings& settings);

}  // namespace cornu::standin
