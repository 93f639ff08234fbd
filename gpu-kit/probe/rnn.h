#pragma once

#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <cstddef>
#include <stdexcept>
#include <vector>

#include <cornu/backends/cuda/handles.h>

namespace cornu::probe {

using internal::cuda::Into;
using internal::cuda::Owned;
using Floats = std::vector<float>;
using TensorDescriptor = Owned<cudnnTensorDescriptor_t, cudnnDestroyTensorDescriptor>;
using DataDescriptor = Owned<cudnnRNNDataDescriptor_t, cudnnDestroyRNNDataDescriptor>;
using DropoutDescriptor = Owned<cudnnDropoutDescriptor_t, cudnnDestroyDropoutDescriptor>;

/// A call's status, which is often the answer that was wanted.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void check(cudaError_t status, const char* call);
void check(cudnnStatus_t status, const char* call);
#define CHECKED(call, ...) ::cornu::probe::check(call(__VA_ARGS__), #call)

/// The process's one stream, and the handle that is bound to it.
cudaStream_t stream();
cudnnHandle_t handle();
void wait();

/// Values between -scale and scale, which only the seed decides.
Floats noise(std::size_t count, unsigned seed, float scale = 1);
TensorDescriptor packed_tensor(cudnnDataType_t type, const std::vector<int>& sizes);

/// Device memory that holds float32 or bfloat16. It starts as zeros.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes, cudnnDataType_t type = CUDNN_DATA_FLOAT);
  Buffer(const Floats& values, cudnnDataType_t type);

  std::byte* data() const { return static_cast<std::byte*>(memory_.get()); }
  std::size_t bytes() const { return bytes_; }
  void clear() const;
  void write(const Floats& values, std::size_t byte_offset = 0) const;
  Floats read() const;

 private:
  internal::cuda::DeviceMemory memory_;
  std::size_t bytes_ = 0;
  cudnnDataType_t type_ = CUDNN_DATA_FLOAT;
};

struct Setup {
  cudnnRNNAlgo_t algorithm = CUDNN_RNN_ALGO_STANDARD;
  cudnnRNNMode_t cell = CUDNN_LSTM;
  cudnnRNNBiasMode_t bias = CUDNN_RNN_DOUBLE_BIAS;
  cudnnRNNInputMode_t input = CUDNN_LINEAR_INPUT;
  cudnnDataType_t type = CUDNN_DATA_FLOAT;
  cudnnRNNDataLayout_t layout = CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED;
  bool padded_io = true;
  /// Whether the data descriptors name zero as the value of padding, or name none.
  bool fill = true;
  int directions = 1, layers = 1, inputs = 16, units = 32, steps = 5;
  float dropout = 0;
  std::vector<int> lengths = std::vector<int>(8, 5);

  int rows() const { return static_cast<int>(lengths.size()); }
  int gates() const { return cell == CUDNN_LSTM ? 4 : cell == CUDNN_GRU ? 3 : 1; }
};

DataDescriptor describe_data(const Setup& setup, int width);

/// A matrix or a bias. If it is absent, the address is null.
struct Parameter {
  void* address = nullptr;
  std::vector<int> sizes;
};

struct Parameters {
  Parameter matrix, bias;
};

/// A recurrent problem, filled with noise. All is public, so that a question can spoil one part.
struct Rnn {
  explicit Rnn(const Setup& setup);

  Parameters locate(int pseudo_layer, int id) const;
  void forward() const;
  void backward_data() const;
  void backward_weights() const;
  /// Queues all three.
  void train() const;

  Setup setup;
  Buffer dropout_states;
  DropoutDescriptor dropout;
  Owned<cudnnRNNDescriptor_t, cudnnDestroyRNNDescriptor> descriptor;
  DataDescriptor x_descriptor, y_descriptor;
  TensorDescriptor state_descriptor;
  Buffer x, dx, y, dy, hx, dhx, hy, dhy, weights, gradients, work, reserve;
  std::size_t weight_bytes = 0, weight_offset = 0;
  cudnnWgradMode_t gradient_mode = CUDNN_WGRAD_MODE_ADD;

 private:
  void describe();
  void make_weights();
};

}  // namespace cornu::probe
