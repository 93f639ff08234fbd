#include <cornu/backends/cuda/recurrent/cudnn/run.h>

#include <algorithm>

#include <cornu/backends/cuda/recurrent/input_copies.h>

namespace cornu::internal::cuda::cudnn {
namespace {

/// cuDNN's fast kernels load 16 bytes at a time.
bool is_aligned(const View& view) {
  return view.present() && reinterpret_cast<std::uintptr_t>(view.data) % 16 == 0;
}

/// Whether the directions' `output`s are the halves of one packed (B, T, D * H).
template <class Directions>
bool lie_as_in_cudnn(const RecurrentCall& call, const Directions& directions) {
  const CallSizes sizes = CallSizes::of(call);
  const View& first = directions[0].output;
  if (!call.spec.return_sequences || !is_aligned(first)) return false;
  const std::int64_t width = sizes.directions * sizes.units;
  for (int d = 0; d < sizes.directions; ++d) {
    const View& half = directions[d].output;
    if (half.data != sizes.advance(first.data, d * sizes.units)) return false;
    if (half.strides[0] != sizes.steps * width || half.strides[1] != width) return false;
  }
  return true;
}

/// Whether any direction wants one of these gradients.
bool wants(const RecurrentCall& call, const RecurrentGradients& gradients,
           std::initializer_list<View RecurrentDirectionGradients::*> fields) {
  return std::any_of(fields.begin(), fields.end(), [&](auto field) {
    return (gradients.directions[0].*field).present() ||
           (gradients.directions[call.direction_count - 1].*field).present();
  });
}

}  // namespace

Run::Run(Context& context, const RecurrentCall& call) : context_(context), batch_(context, call) {
  const CallSizes sizes = CallSizes::of(call);
  const bool steps_match = batch_.lengths.size() == 0;
  if (!steps_match || InputCopies::of(call).has_dropout || !is_aligned(call.input)) {
    x_ = spread_input(context, call, mirror_within(call));
  }
  if (!steps_match || !lie_as_in_cudnn(call, call.directions)) {
    y_ = context.buffer(sizes.bytes(sizes.steps * sizes.states()));
  }
  first_ = exchange(call).initial_states();
  const States last = exchange(call).make_states();
  compute(call, last);
  exchange(call).write_last(last);
  if (call.spec.return_sequences && y_.size() > 0) exchange(call).write_sequences(y_.data());
}

void Run::backward(const RecurrentCall& call, const RecurrentGradients& gradients) {
  try {
    return try_backward(call, gradients);
  } catch (const Declined&) {
    if (!give_up_algorithm(call)) throw;
  }
  // The reserve space is of no use to another algorithm. The call's output must stay as it is.
  const CallSizes sizes = CallSizes::of(call);
  y_ = context_.buffer(sizes.bytes(sizes.steps * sizes.states()));
  compute(call, {});
  try_backward(call, gradients);
}

void Run::compute(const RecurrentCall& call, const States& last) {
  for (;;) {
    network_ = &best_network(context_, call, batch_.full_rows);
    try {
      return try_forward(call, last);
    } catch (const Declined&) {
      if (!give_up_algorithm(call)) throw;
    }
  }
}

bool Run::give_up_algorithm(const RecurrentCall& call) {
  if (network_->algorithm == CUDNN_RNN_ALGO_STANDARD) return false;
  network_->declined.emplace(call.input.shape[0], call.will_differentiate);
  return true;
}

void Run::try_forward(const RecurrentCall& call, const States& last) {
  describe(context_, call, *network_);
  cudnnRNNDescriptor_t rnn = network_->descriptor.get();
  const auto mode = call.will_differentiate ? CUDNN_FWD_MODE_TRAINING : CUDNN_FWD_MODE_INFERENCE;
  // The sizes do not grow steadily with the batch, so they are asked for each one.
  std::size_t reserve_bytes = 0;
  require(cudnnGetRNNTempSpaceSizes(context_.cudnn(), rnn, mode, batch_.x.get(), &work_bytes_,
                                    &reserve_bytes),
          "cudnnGetRNNTempSpaceSizes");
  weights_ = packed_weights(context_, call, network_->layout);
  reserve_ = context_.buffer(call.will_differentiate ? reserve_bytes : 0);
  const Buffer work = context_.buffer(work_bytes_);
  require(
      cudnnRNNForward(context_.cudnn(), rnn, mode, nullptr, batch_.x.get(), x(call), batch_.y.get(),
                      y(call), batch_.state.get(), first_.h.data(), last.h.data(),
                      batch_.state.get(), first_.c.data(), last.c.data(), weights_->size(),
                      weights_->data(), work.size(), work.data(), reserve_.size(), reserve_.data()),
      "cudnnRNNForward");
}

void Run::try_backward(const RecurrentCall& call, const RecurrentGradients& gradients) {
  using Gradient = RecurrentDirectionGradients;
  const Exchange arrays = exchange(call);
  const bool dy_in_place =
      batch_.lengths.size() == 0 && lie_as_in_cudnn(call, gradients.directions);
  const Buffer dy = dy_in_place ? Buffer() : arrays.sequence_gradients(gradients);
  const States last = arrays.final_gradients(gradients);
  const bool wants_states = wants(call, gradients, {&Gradient::initial_h, &Gradient::initial_c});
  const States first = wants_states ? arrays.make_states() : States();
  // cuDNN needs room for dx even if nobody wants it.
  const bool dx_in_place = x_.size() == 0 && is_aligned(gradients.input);
  const std::size_t x_bytes =
      std::max(x_.size(), CallSizes::of(call).bytes(call.input.shape.count()));
  const Buffer dx = context_.buffer(dx_in_place ? 0 : x_bytes);
  const Buffer work = context_.buffer(work_bytes_);

  require(cudnnRNNBackwardData_v8(
              context_.cudnn(), network_->descriptor.get(), nullptr, batch_.y.get(), y(call),
              dy_in_place ? gradients.directions[0].output.data : dy.data(), batch_.x.get(),
              dx_in_place ? gradients.input.data : dx.data(), batch_.state.get(), first_.h.data(),
              last.h.data(), first.h.data(), batch_.state.get(), first_.c.data(), last.c.data(),
              first.c.data(), weights_->size(), weights_->data(), work.size(), work.data(),
              reserve_.size(), reserve_.data()),
          "cudnnRNNBackwardData_v8");
  if (wants_states) arrays.write_initial_gradients(first, gradients);
  if (gradients.input.present() && !dx_in_place) {
    collect_input_gradient(context_, call, dx.data(), gradients.input, mirror_within(call));
  }
  if (wants(call, gradients, {&Gradient::kernel, &Gradient::recurrent_kernel, &Gradient::bias})) {
    backward_weights(call, gradients, work);
  }
}

void Run::backward_weights(const RecurrentCall& call, const RecurrentGradients& gradients,
                           const Buffer& work) {
  const Buffer packed = context_.buffer(weights_->size());
  context_.zero(packed.data(), packed.size());  // cuDNN can only add to it.
  require(cudnnRNNBackwardWeights_v8(context_.cudnn(), network_->descriptor.get(),
                                     CUDNN_WGRAD_MODE_ADD, nullptr, batch_.x.get(), x(call),
                                     batch_.state.get(), first_.h.data(), batch_.y.get(), y(call),
                                     packed.size(), packed.data(), work.size(), work.data(),
                                     reserve_.size(), reserve_.data()),
          "cudnnRNNBackwardWeights_v8");
  unpack_gradients(context_, call, network_->layout, packed, gradients);
}

Exchange Run::exchange(const RecurrentCall& call) const {
  return {context_, call, batch_.full_rows ? nullptr : batch_.lengths.as<std::int32_t>()};
}

const std::int32_t* Run::mirror_within(const RecurrentCall& call) const {
  return call.directions[0].reverse ? batch_.lengths.as<std::int32_t>() : nullptr;
}

const void* Run::x(const RecurrentCall& call) const {
  return x_.size() > 0 ? x_.data() : call.input.data;
}

void* Run::y(const RecurrentCall& call) const {
  return y_.size() > 0 ? y_.data() : call.directions[0].output.data;
}

}  // namespace cornu::internal::cuda::cudnn
