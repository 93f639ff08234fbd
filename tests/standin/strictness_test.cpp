#include <cublas_v2.h>
#include <cudnn.h>

#include <cmath>
#include <map>
#include <vector>

#include <cornu/cornu.h>
#include <cornu/tests/standin/standin.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

namespace {

using Floats = std::vector<float>;

/// One mistake that a backend could make.
enum class Fault : std::uint8_t {
  none,
  swapped_gates,
  assumed_layout,
  missing_sync,
  unzeroed_gradient,
  // These break a rule.
  backward_after_inference,
  weights_before_data,
  spoiled_reserve,
  changed_input,
  short_workspace,
  empty_row,
  overwriting_mode,
};

constexpr int kRows = 2, kSteps = 3, kInputs = 2, kUnits = 4;

/// A small program that runs a GRU through cuDNN, by the book unless it is given a fault.
class Client {
 public:
  explicit Client(Fault fault) : fault_(fault) {
    cudaSetDevice(0);
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudnnCreate(&handle_);
    cudnnSetStream(handle_, stream);
    cudnnCreateRNNDescriptor(&rnn_);
    cudnnSetRNNDescriptor_v8(rnn_, CUDNN_RNN_ALGO_STANDARD, CUDNN_GRU, CUDNN_RNN_NO_BIAS,
                             CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, CUDNN_DATA_FLOAT,
                             CUDNN_DATA_FLOAT, CUDNN_FMA_MATH, kInputs, kUnits, kUnits, 1, nullptr,
                             CUDNN_RNN_PADDED_IO_ENABLED);
    const int lengths[] = {kSteps, fault == Fault::empty_row ? 0 : kSteps},
              sizes[] = {1, kRows, kUnits}, strides[] = {kRows * kUnits, kUnits, 1};
    for (const auto& [descriptor, width] : {std::pair{&x_, kInputs}, {&y_, kUnits}}) {
      cudnnCreateRNNDataDescriptor(descriptor);
      cudnnSetRNNDataDescriptor(*descriptor, CUDNN_DATA_FLOAT,
                                CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED, kSteps, kRows, width,
                                lengths, nullptr);
    }
    cudnnCreateTensorDescriptor(&h_);
    cudnnSetTensorNdDescriptor(h_, CUDNN_DATA_FLOAT, 3, sizes, strides);
    cudnnGetRNNWeightSpaceSize(handle_, rnn_, &weight_bytes_);
  }

  static float* allocate(std::size_t bytes) {
    void* data = nullptr;
    cudaMalloc(&data, bytes);
    return static_cast<float*>(data);
  }
  float* upload(const Floats& values, float* to = nullptr) const {
    if (to == nullptr) to = allocate(values.size() * 4);
    cudaMemcpyAsync(to, values.data(), values.size() * 4, cudaMemcpyHostToDevice, stream);
    return to;
  }
  Tensor download(const float* data, const Shape& shape) const {
    void* pinned = nullptr;
    cudaMallocHost(&pinned, shape.count() * 4);
    cudaMemcpyAsync(pinned, data, shape.count() * 4, cudaMemcpyDeviceToHost, stream);
    if (fault_ != Fault::missing_sync) cudaStreamSynchronize(stream);
    return Tensor::from_pointer(static_cast<const float*>(pinned), shape);
  }

  /// The outputs, and the gradient of their sum with respect to the kernel.
  Tensors run(const Tensor& input, const Tensors& kernels) {
    float* weights = allocate(weight_bytes_);
    for (int id = 0; id < 6; ++id)
      upload(transpose(split(kernels[id / 3], 3, 1)[keras_gate(id % 3)]).to_vector(),
             matrix(weights, id));

    std::size_t work_bytes = 1 << 20, reserve_bytes = 1 << 20;
    cudnnGetRNNTempSpaceSizes(handle_, rnn_, CUDNN_FWD_MODE_TRAINING, x_, &work_bytes,
                              &reserve_bytes);
    if (fault_ == Fault::short_workspace) --work_bytes;
    const bool infers = fault_ == Fault::backward_after_inference;
    float *work = allocate(1 << 20), *reserve = allocate(reserve_bytes),
          *x = upload(input.to_vector());
    float *y = allocate(kRows * kSteps * kUnits * 4),
          *dy = upload(Floats(kRows * kSteps * kUnits, 1)), *dw = allocate(weight_bytes_);
    cudnnRNNForward(handle_, rnn_, infers ? CUDNN_FWD_MODE_INFERENCE : CUDNN_FWD_MODE_TRAINING,
                    nullptr, x_, x, y_, y, h_, nullptr, nullptr, nullptr, nullptr, nullptr,
                    weight_bytes_, weights, infers ? 1 << 20 : work_bytes, work, reserve_bytes,
                    reserve);

    if (fault_ == Fault::spoiled_reserve) cudaMemsetAsync(reserve, 0, 4, stream);
    if (fault_ == Fault::changed_input) cudaMemsetAsync(x, 0, 4, stream);
    if (fault_ != Fault::unzeroed_gradient) cudaMemsetAsync(dw, 0, weight_bytes_, stream);
    if (fault_ != Fault::weights_before_data) {
      cudnnRNNBackwardData_v8(handle_, rnn_, nullptr, y_, y, dy, x_, allocate(input.size() * 4), h_,
                              nullptr, nullptr, nullptr, nullptr, nullptr, nullptr, nullptr,
                              weight_bytes_, weights, work_bytes, work, reserve_bytes, reserve);
    }
    cudnnRNNBackwardWeights_v8(
        handle_, rnn_,
        fault_ == Fault::overwriting_mode ? CUDNN_WGRAD_MODE_SET : CUDNN_WGRAD_MODE_ADD, nullptr,
        x_, x, h_, nullptr, y_, y, weight_bytes_, dw, work_bytes, work, reserve_bytes, reserve);

    Tensors blocks;
    for (int gate = 0; gate < 3; ++gate)
      blocks.push_back(transpose(download(matrix(dw, keras_gate(gate)), {kUnits, kInputs})));
    return {download(y, {kRows, kSteps, kUnits}), concatenate(blocks, 1)};
  }

  cudaStream_t stream = nullptr;

 private:
  /// Keras has update before reset, and cuDNN after.
  int keras_gate(int gate) const {
    return gate == 2 || fault_ == Fault::swapped_gates ? gate : 1 - gate;
  }

  float* matrix(float* space, int id) const {
    if (fault_ == Fault::assumed_layout)
      return space + kUnits * (id < 3 ? id * kInputs : 3 * kInputs + (id - 3) * kUnits);
    void* address = nullptr;
    cudnnGetRNNWeightParams(handle_, rnn_, 0, weight_bytes_, space, id, nullptr, &address, nullptr,
                            nullptr);
    return static_cast<float*>(address);
  }

  Fault fault_;
  cudnnHandle_t handle_ = nullptr;
  cudnnRNNDescriptor_t rnn_ = nullptr;
  cudnnRNNDataDescriptor_t x_ = nullptr, y_ = nullptr;
  cudnnTensorDescriptor_t h_ = nullptr;
  std::size_t weight_bytes_ = 0;
};

class StandIn : public ::testing::Test {
 protected:
  void SetUp() override { set_default_device("cpu"); }
  void TearDown() override {
    cudaDeviceSynchronize();
    cudaGetLastError();
    EXPECT_EQ(violations(), "");
  }

  static std::string violations() {
    std::string all;
    for (const std::string& line : standin::take_violations()) all += line + "\n";
    return all;
  }

  /// Whether the outputs and the gradient are those of the layer on the CPU.
  static std::pair<bool, bool> agrees_with_the_cpu(Fault fault) {
    const GRU layer(kUnits, {.use_bias = false, .return_sequences = true});
    const Tensor x = noise({kRows, kSteps, kInputs}, 1);
    layer(x);
    const auto [y, gradients] = value_and_grad([&] { return layer(x); }, layer.weights());
    const Tensors got = Client(fault).run(x, layer.get_weights());
    return {is_close(got[0], y, 1e-5), is_close(got[1], gradients[0], 1e-5)};
  }
};

TEST_F(StandIn, GivesACorrectProgramTheRightAnswer) {
  EXPECT_EQ(agrees_with_the_cpu(Fault::none), std::pair(true, true));
}

TEST_F(StandIn, GivesAFaultyProgramAWrongAnswer) {
  EXPECT_EQ(agrees_with_the_cpu(Fault::swapped_gates), std::pair(false, false));
  EXPECT_EQ(agrees_with_the_cpu(Fault::assumed_layout), std::pair(false, false));
  EXPECT_EQ(agrees_with_the_cpu(Fault::missing_sync), std::pair(false, false));
  EXPECT_EQ(agrees_with_the_cpu(Fault::unzeroed_gradient), std::pair(true, false));
}

TEST_F(StandIn, NamesTheRuleThatARecurrentCallBreaks) {
  for (const auto& [fault, rule] :
       {std::pair{Fault::backward_after_inference, "no training forward pass"},
        {Fault::weights_before_data, "must come first"},
        {Fault::spoiled_reserve, "reserve space was changed"},
        {Fault::changed_input, "x differs"},
        {Fault::short_workspace, "workspace is smaller"},
        {Fault::empty_row, "length 0"},
        {Fault::overwriting_mode, "WGRAD_MODE_ADD"}}) {
    agrees_with_the_cpu(fault);
    EXPECT_TRUE(mentions(violations(), {rule}));
  }
}

TEST_F(StandIn, PoisonsNewMemoryAndTrapsTheHost) {
  const Client client(Fault::none);
  const float* data = Client::allocate(4);
  EXPECT_TRUE(std::isnan(client.download(data, {}).item()));
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_DEATH(std::exit(static_cast<int>(*data)), "");
}

TEST_F(StandIn, RefusesWhatTheRuntimeAndCublasForbid) {
  const Client client(Fault::none);
  float *a = client.upload({1, 2, 3, 4}), *c = Client::allocate(16);
  const auto refuses = [&](int status, const char* rule) {
    cudaGetLastError();
    EXPECT_NE(status, 0) << rule;
    EXPECT_TRUE(mentions(violations(), {rule}));
  };
  refuses(cudaMemsetAsync(a, 0, 17, client.stream), "live allocation");
  refuses(cudaMemsetAsync(a, 0, 4, nullptr), "default");
  refuses(cudaMemcpyAsync(c, a, 4, cudaMemcpyHostToDevice, client.stream), "direction");

  cublasHandle_t blas = nullptr;
  cublasCreate(&blas);
  cublasSetStream(blas, client.stream);
  const auto square = [&](int leading) {
    const float one = 1, zero = 0;
    return cublasGemmEx(blas, CUBLAS_OP_T, CUBLAS_OP_N, 2, 2, 2, &one, a, CUDA_R_32F, leading, a,
                        CUDA_R_32F, 2, &zero, c, CUDA_R_32F, 2, CUBLAS_COMPUTE_32F,
                        CUBLAS_GEMM_DEFAULT);
  };
  square(2);
  EXPECT_EQ(client.download(c, {4}).to_vector(), Floats({5, 11, 11, 25}));
  refuses(square(1), "leading dimension");
  refuses(square(3), "live allocation");

  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(client.stream, cudaStreamCaptureModeThreadLocal);
  refuses(square(2), "workspace");
  refuses(cudaStreamSynchronize(client.stream), "captured");
  EXPECT_EQ(cudaStreamEndCapture(client.stream, &graph), cudaErrorStreamCaptureInvalidated);

  cudaSetDevice(1);
  refuses(square(2), "another device");
  cudaSetDevice(0);
  cudaFree(c);
  refuses(cudaFree(c), "freed");
}

// Each setter asks the real library too, and a different answer is a violation.
TEST_F(StandIn, AnswersAsTheRealCudnnDoesForDescriptors) {
  standin::reset_counters();
  std::map<cudnnStatus_t, int> answers;
  const auto types = {CUDNN_DATA_FLOAT, CUDNN_DATA_DOUBLE, CUDNN_DATA_HALF, CUDNN_DATA_BFLOAT16};
  cudnnRNNDescriptor_t rnn = nullptr;
  cudnnCreateRNNDescriptor(&rnn);
  for (int choice = 0; choice < 4 * 4 * 4 * 4; ++choice) {
    const auto algorithm = static_cast<cudnnRNNAlgo_t>(choice % 4);
    const auto cell = static_cast<cudnnRNNMode_t>(choice / 4 % 4);
    const auto bias = static_cast<cudnnRNNBiasMode_t>(choice / 16 % 4);
    const auto math = static_cast<cudnnMathType_t>(choice / 64);
    const auto set = [&](cudnnDataType_t type, cudnnDataType_t precision, int projection) {
      ++answers[cudnnSetRNNDescriptor_v8(rnn, algorithm, cell, bias, CUDNN_BIDIRECTIONAL,
                                         CUDNN_LINEAR_INPUT, type, precision, math, 3, 8,
                                         projection, 1, nullptr, CUDNN_RNN_PADDED_IO_ENABLED)];
    };
    for (const cudnnDataType_t type : types) {
      for (const cudnnDataType_t precision : types) set(type, precision, 8);
    }
    set(CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, 0);
    set(CUDNN_DATA_FLOAT, CUDNN_DATA_FLOAT, 4);
  }

  cudnnRNNDataDescriptor_t data = nullptr;
  cudnnCreateRNNDataDescriptor(&data);
  for (const auto layout :
       {CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED, CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
        CUDNN_RNN_DATA_LAYOUT_BATCH_MAJOR_UNPACKED}) {
    for (const int steps : {0, 3, 65535, 65536}) {
      for (const std::vector<int>& lengths : std::vector<std::vector<int>>{{steps, steps},
                                                                           {steps, 1},
                                                                           {1, steps},
                                                                           {2, 2},
                                                                           {steps, 0},
                                                                           {steps + 1, 1},
                                                                           {steps, -1}}) {
        for (const cudnnDataType_t type : types)
          ++answers[cudnnSetRNNDataDescriptor(data, type, layout, steps, 2, 5, lengths.data(),
                                              nullptr)];
      }
    }
  }

  cudnnTensorDescriptor_t tensor = nullptr;
  cudnnCreateTensorDescriptor(&tensor);
  for (const std::vector<int>& sizes : std::vector<std::vector<int>>{
           {2, 3}, {2, 3, 4}, {2, 0, 4}, std::vector<int>(8, 2), {65536, 65536, 1}}) {
    const Shape dense = row_major(sizes);
    const std::vector<int> strides(dense.begin(), dense.end());
    ++answers[cudnnSetTensorNdDescriptor(tensor, CUDNN_DATA_FLOAT, static_cast<int>(sizes.size()),
                                         sizes.data(), strides.data())];
  }

  ASSERT_EQ(answers.size(), 3);
  EXPECT_EQ(standin::counters().descriptors_checked, answers[CUDNN_STATUS_SUCCESS] +
                                                         answers[CUDNN_STATUS_BAD_PARAM] +
                                                         answers[CUDNN_STATUS_NOT_SUPPORTED]);
}

}  // namespace

}  // namespace cornu::test
