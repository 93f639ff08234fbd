#include <cornu/backends/cuda/recurrent/cudnn/network.h>

#include <array>
#include <map>

#include <cornu/backends/cuda/recurrent/input_copies.h>

namespace cornu::internal::cuda::cudnn {
namespace {

using Networks = std::map<std::array<std::int64_t, 7>, Network>;

cudnnRNNMode_t cell_mode(const RecurrentSpec& spec) {
  if (spec.cell == CellKind::lstm) return CUDNN_LSTM;
  if (spec.cell == CellKind::gru) return CUDNN_GRU;
  return spec.activation == ActivationKind::relu ? CUDNN_RNN_RELU : CUDNN_RNN_TANH;
}

std::int64_t input_width(const RecurrentCall& call) {
  return InputCopies::of(call).count * call.input.shape[2];
}

/// All three calls of a training step must use one algorithm, so the backward limit decides there.
/// Of the persistent algorithms only this one pays in float32.
bool fits_small_persistent(const RecurrentCall& call) {
  const std::int64_t gated_limit = call.will_differentiate ? 128 : 192;
  const std::int64_t limit = call.spec.cell == CellKind::simple_rnn ? 2 * gated_limit : gated_limit;
  return call.input.dtype == DType::float32 && call.spec.units <= limit;
}

Network& network_for(Context& context, const RecurrentCall& call, cudnnRNNAlgo_t algorithm) {
  const DType dtype = call.input.dtype;
  auto& networks = context.state<Networks>();
  const auto [entry, is_new] = networks.try_emplace(
      {algorithm, cell_mode(call.spec), cudnn_type(dtype), cudnn_math(context, dtype),
       input_width(call), call.spec.units, call.direction_count});
  if (is_new) {
    entry->second.algorithm = algorithm;
    entry->second.layout.id = static_cast<std::int64_t>(networks.size());
  }
  return entry->second;
}

/// One layer drops nothing, but only the setter is known to accept a null descriptor.
struct NoDropout {
  explicit NoDropout(Context& context) {
    check(cudnnCreateDropoutDescriptor(Into(descriptor)), "cudnnCreateDropoutDescriptor");
    check(cudnnSetDropoutDescriptor(descriptor.get(), context.cudnn(), 0, nullptr, 0, 0),
          "cudnnSetDropoutDescriptor");
  }

  DropoutDescriptor descriptor;
};

RnnDescriptor make_descriptor(Context& context, const RecurrentCall& call,
                              cudnnRNNAlgo_t algorithm) {
  const cudnnDataType_t type = cudnn_type(call.input.dtype);
  const auto units = static_cast<std::int32_t>(call.spec.units);
  RnnDescriptor descriptor;
  check(cudnnCreateRNNDescriptor(Into(descriptor)), "cudnnCreateRNNDescriptor");
  // Two biases even for a layer with none, since the persistent algorithms take nothing else.
  require(cudnnSetRNNDescriptor_v8(
              descriptor.get(), algorithm, cell_mode(call.spec), CUDNN_RNN_DOUBLE_BIAS,
              call.direction_count == 2 ? CUDNN_BIDIRECTIONAL : CUDNN_UNIDIRECTIONAL,
              CUDNN_LINEAR_INPUT, type, type, cudnn_math(context, call.input.dtype),
              static_cast<std::int32_t>(input_width(call)), units, units, 1,
              context.state<NoDropout>().descriptor.get(), CUDNN_RNN_PADDED_IO_ENABLED),
          "cudnnSetRNNDescriptor_v8");
  return descriptor;
}

void locate_weights(Context& context, const RecurrentCall& call, cudnnRNNDescriptor_t descriptor,
                    WeightLayout& layout) {
  require(cudnnGetRNNWeightSpaceSize(context.cudnn(), descriptor, &layout.bytes),
          "cudnnGetRNNWeightSpaceSize");
  const Buffer space = context.buffer(layout.bytes);
  TensorDescriptor matrix_shape, bias_shape;
  check(cudnnCreateTensorDescriptor(Into(matrix_shape)), "cudnnCreateTensorDescriptor");
  check(cudnnCreateTensorDescriptor(Into(bias_shape)), "cudnnCreateTensorDescriptor");
  const auto offset_of = [&](void* address) {
    return (static_cast<std::byte*>(address) - space.as<std::byte>()) /
           static_cast<std::int64_t>(size_of(call.input.dtype));
  };
  const auto locate = [&](int direction, int id, std::int64_t& matrix, std::int64_t& bias) {
    void *matrix_address = nullptr, *bias_address = nullptr;
    require(cudnnGetRNNWeightParams(context.cudnn(), descriptor, direction, layout.bytes,
                                    space.data(), id, matrix_shape.get(), &matrix_address,
                                    bias_shape.get(), &bias_address),
            "cudnnGetRNNWeightParams");
    matrix = offset_of(matrix_address);
    bias = offset_of(bias_address);
  };

  const int gates = gate_count(call.spec.cell);
  for (int d = 0; d < call.direction_count; ++d) {
    for (int gate = 0; gate < gates; ++gate) {
      // Keras has a GRU's update gate first, and cuDNN its reset gate.
      const int id = call.spec.cell == CellKind::gru && gate < 2 ? 1 - gate : gate;
      WeightLayout::Gate& at = layout.gates[d][gate];
      locate(d, id, at.input_matrix, at.input_bias);
      locate(d, gates + id, at.recurrent_matrix, at.recurrent_bias);
    }
  }
}

}  // namespace

void require(cudnnStatus_t status, const char* call) {
  try {
    check(status, call);
  } catch (const DeviceError& error) {
    if (is_unsupported(status)) throw Declined(error.what());
    throw;
  }
}

Network& best_network(Context& context, const RecurrentCall& call, bool full_rows) {
  if (full_rows && fits_small_persistent(call)) {
    Network& persistent = network_for(context, call, CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H);
    if (!persistent.declined.contains({call.input.shape[0], call.will_differentiate})) {
      return persistent;
    }
  }
  return network_for(context, call, CUDNN_RNN_ALGO_STANDARD);
}

void describe(Context& context, const RecurrentCall& call, Network& network) {
  if (network.descriptor) return;
  RnnDescriptor descriptor = make_descriptor(context, call, network.algorithm);
  locate_weights(context, call, descriptor.get(), network.layout);
  network.descriptor = std::move(descriptor);
}

}  // namespace cornu::internal::cuda::cudnn
