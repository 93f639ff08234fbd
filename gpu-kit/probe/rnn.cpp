#include "rnn.h"

#include <array>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <string>

namespace cornu::probe {

namespace {

// A bfloat16 is the upper half of a float32, which on x86-64 is its last two bytes.
std::size_t size_of(cudnnDataType_t type) { return type == CUDNN_DATA_BFLOAT16 ? 2 : 4; }

std::size_t product(const std::vector<int>& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), std::size_t{1}, std::multiplies<>());
}

TensorDescriptor empty_tensor() {
  TensorDescriptor descriptor;
  CHECKED(cudnnCreateTensorDescriptor, Into(descriptor));
  return descriptor;
}

// Empty for a descriptor that cuDNN left unset, or refuses to read.
std::vector<int> sizes_of(const TensorDescriptor& descriptor) {
  std::array<int, CUDNN_DIM_MAX> sizes{}, strides{};
  cudnnDataType_t type{};
  int rank = 0;
  const cudnnStatus_t status = cudnnGetTensorNdDescriptor(descriptor.get(), CUDNN_DIM_MAX, &type,
                                                          &rank, sizes.data(), strides.data());
  return {sizes.begin(), sizes.begin() + (status == CUDNN_STATUS_SUCCESS ? rank : 0)};
}

}  // namespace

void check(cudaError_t status, const char* call) {
  if (status != cudaSuccess)
    throw Refusal(std::string(call) + " gives " + cudaGetErrorName(status));
}

void check(cudnnStatus_t status, const char* call) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 200> reason{};
  cudnnGetLastErrorString(reason.data(), reason.size());
  throw Refusal(std::string(call) + " gives " + std::to_string(status) +
                (reason[0] == 0 ? "" : " (" + std::string(reason.data()) + ")"));
}

// Neither this nor the handle is destroyed, as CUDA may be gone before static objects are.
cudaStream_t stream() {
  static cudaStream_t made = nullptr;
  if (made == nullptr) CHECKED(cudaStreamCreateWithFlags, &made, cudaStreamNonBlocking);
  return made;
}

cudnnHandle_t handle() {
  static cudnnHandle_t made = nullptr;
  if (made == nullptr) {
    CHECKED(cudnnCreate, &made);
    CHECKED(cudnnSetStream, made, stream());
  }
  return made;
}

void wait() { CHECKED(cudaStreamSynchronize, stream()); }

Floats noise(std::size_t count, unsigned seed, float scale) {
  std::mt19937 engine(seed);
  Floats values(count);
  for (float& value : values) value = scale * (static_cast<float>(engine()) * 0x1p-31F - 1);
  return values;
}

TensorDescriptor packed_tensor(cudnnDataType_t type, const std::vector<int>& sizes) {
  std::vector<int> strides(sizes.size(), 1);
  for (std::size_t i = sizes.size() - 1; i > 0; --i) strides[i - 1] = strides[i] * sizes[i];
  TensorDescriptor descriptor = empty_tensor();
  CHECKED(cudnnSetTensorNdDescriptor, descriptor.get(), type, static_cast<int>(sizes.size()),
          sizes.data(), strides.data());
  return descriptor;
}

Buffer::Buffer(std::size_t bytes, cudnnDataType_t type) : bytes_(bytes), type_(type) {
  if (bytes == 0) return;
  CHECKED(cudaMalloc, Into(memory_), bytes);
  clear();
}

Buffer::Buffer(const Floats& values, cudnnDataType_t type)
    : Buffer(values.size() * size_of(type), type) {
  write(values);
}

void Buffer::clear() const { CHECKED(cudaMemsetAsync, data(), 0, bytes_, stream()); }

void Buffer::write(const Floats& values, std::size_t byte_offset) const {
  const std::size_t size = size_of(type_);
  std::vector<char> raw(values.size() * size);
  const char* from = reinterpret_cast<const char*>(values.data()) + 4 - size;
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(&raw[i * size], from + 4 * i, size);
  CHECKED(cudaMemcpyAsync, data() + byte_offset, raw.data(), raw.size(), cudaMemcpyHostToDevice,
          stream());
  wait();
}

Floats Buffer::read() const {
  std::vector<char> raw(bytes_);
  CHECKED(cudaMemcpyAsync, raw.data(), data(), bytes_, cudaMemcpyDeviceToHost, stream());
  wait();
  const std::size_t size = size_of(type_);
  Floats values(bytes_ / size);
  char* to = reinterpret_cast<char*>(values.data()) + 4 - size;
  for (std::size_t i = 0; i < values.size(); ++i) std::memcpy(to + 4 * i, &raw[i * size], size);
  return values;
}

DataDescriptor describe_data(const Setup& setup, int width) {
  DataDescriptor descriptor;
  std::uint64_t zero = 0;
  CHECKED(cudnnCreateRNNDataDescriptor, Into(descriptor));
  CHECKED(cudnnSetRNNDataDescriptor, descriptor.get(), setup.type, setup.layout, setup.steps,
          setup.rows(), width, setup.lengths.data(), setup.fill ? &zero : nullptr);
  return descriptor;
}

Rnn::Rnn(const Setup& setup) : setup(setup) {
  describe();
  make_weights();
  unsigned seed = 0;
  const auto fill = [&](std::initializer_list<Buffer*> buffers, const std::vector<int>& sizes) {
    for (Buffer* buffer : buffers) *buffer = Buffer(noise(product(sizes), ++seed), setup.type);
  };
  fill({&x, &dx}, {setup.rows(), setup.steps, setup.inputs});
  fill({&y, &dy}, {setup.rows(), setup.steps, setup.directions * setup.units});
  fill({&hx, &dhx, &hy, &dhy}, {setup.layers * setup.directions, setup.rows(), setup.units});

  std::size_t work_bytes = 0, reserve_bytes = 0;
  CHECKED(cudnnGetRNNTempSpaceSizes, handle(), descriptor.get(), CUDNN_FWD_MODE_TRAINING,
          x_descriptor.get(), &work_bytes, &reserve_bytes);
  work = Buffer(work_bytes);
  reserve = Buffer(reserve_bytes);
}

void Rnn::describe() {
  if (setup.dropout > 0) {
    std::size_t bytes = 0;
    CHECKED(cudnnDropoutGetStatesSize, handle(), &bytes);
    dropout_states = Buffer(bytes);
    CHECKED(cudnnCreateDropoutDescriptor, Into(dropout));
    CHECKED(cudnnSetDropoutDescriptor, dropout.get(), handle(), setup.dropout,
            dropout_states.data(), bytes, 1);
  }
  CHECKED(cudnnCreateRNNDescriptor, Into(descriptor));
  CHECKED(cudnnSetRNNDescriptor_v8, descriptor.get(), setup.algorithm, setup.cell, setup.bias,
          setup.directions == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL, setup.input,
          setup.type, CUDNN_DATA_FLOAT,
          setup.type == CUDNN_DATA_FLOAT ? CUDNN_FMA_MATH : CUDNN_TENSOR_OP_MATH, setup.inputs,
          setup.units, setup.units, setup.layers, dropout.get(),
          setup.padded_io ? CUDNN_RNN_PADDED_IO_ENABLED : CUDNN_RNN_PADDED_IO_DISABLED);
  if (setup.algorithm == CUDNN_RNN_ALGO_PERSIST_DYNAMIC) {
    CHECKED(cudnnBuildRNNDynamic, handle(), descriptor.get(), setup.rows());
  }
  x_descriptor = describe_data(setup, setup.inputs);
  y_descriptor = describe_data(setup, setup.directions * setup.units);
  state_descriptor =
      packed_tensor(setup.type, {setup.layers * setup.directions, setup.rows(), setup.units});
}

// Part by part, so that two algorithms get the same weights even if they lay them out otherwise.
void Rnn::make_weights() {
  CHECKED(cudnnGetRNNWeightSpaceSize, handle(), descriptor.get(), &weight_bytes);
  // The slack lets a question move the weights off their alignment.
  weights = Buffer(weight_bytes + 16, setup.type);
  gradients = Buffer(weight_bytes, setup.type);
  unsigned seed = 100;
  for (int layer = 0; layer < setup.layers * setup.directions; ++layer) {
    for (int id = 0; id < 2 * setup.gates(); ++id) {
      const auto [matrix, bias] = locate(layer, id);
      for (const Parameter& part : {matrix, bias}) {
        if (part.address == nullptr || part.sizes.empty()) continue;
        weights.write(noise(product(part.sizes), ++seed, 3.0F / static_cast<float>(setup.units)),
                      static_cast<std::byte*>(part.address) - weights.data());
      }
    }
  }
}

Parameters Rnn::locate(int pseudo_layer, int id) const {
  const TensorDescriptor matrix = empty_tensor(), bias = empty_tensor();
  Parameters found;
  CHECKED(cudnnGetRNNWeightParams, handle(), descriptor.get(), pseudo_layer, weight_bytes,
          weights.data(), id, matrix.get(), &found.matrix.address, bias.get(), &found.bias.address);
  found.matrix.sizes = sizes_of(matrix);
  found.bias.sizes = sizes_of(bias);
  return found;
}

void Rnn::forward() const {
  CHECKED(cudnnRNNForward, handle(), descriptor.get(), CUDNN_FWD_MODE_TRAINING, nullptr,
          x_descriptor.get(), x.data(), y_descriptor.get(), y.data(), state_descriptor.get(),
          hx.data(), hy.data(), state_descriptor.get(), nullptr, nullptr, weight_bytes,
          weights.data() + weight_offset, work.bytes(), work.data(), reserve.bytes(),
          reserve.data());
}

void Rnn::backward_data() const {
  CHECKED(cudnnRNNBackwardData_v8, handle(), descriptor.get(), nullptr, y_descriptor.get(),
          y.data(), dy.data(), x_descriptor.get(), dx.data(), state_descriptor.get(), hx.data(),
          dhy.data(), dhx.data(), state_descriptor.get(), nullptr, nullptr, nullptr, weight_bytes,
          weights.data() + weight_offset, work.bytes(), work.data(), reserve.bytes(),
          reserve.data());
}

void Rnn::backward_weights() const {
  gradients.clear();
  CHECKED(cudnnRNNBackwardWeights_v8, handle(), descriptor.get(), gradient_mode, nullptr,
          x_descriptor.get(), x.data(), state_descriptor.get(), hx.data(), y_descriptor.get(),
          y.data(), weight_bytes, gradients.data(), work.bytes(), work.data(), reserve.bytes(),
          reserve.data());
}

void Rnn::train() const {
  forward();
  backward_data();
  backward_weights();
}

}  // namespace cornu::probe
