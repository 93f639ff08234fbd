#include <cornu/backends/cpu/recurrent/onednn/rnn.h>

#include <cstring>
#include <utility>
#include <vector>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/recurrent/fused/kernels/kernels.h>
#include <cornu/backends/cpu/recurrent/onednn/primitives.h>
#include <cornu/backends/cpu/recurrent/onednn/weights.h>
#include <cornu/backends/cpu/recurrent/view_rows.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal::cpu::onednn {
namespace {

/// The arguments of a primitive, with the memory that they need.
class Bindings {
 public:
  /// New, uninitialised memory.
  float* add(int argument, const dnnl::memory::desc& layout) {
    return bind(argument, layout, owned_.emplace_back(layout.get_size()).data());
  }

  /// A copy of `view`, or zeros if it is absent.
  float* add_copy(int argument, const dnnl::memory::desc& layout, const View& view) {
    float* const data = add(argument, layout);
    if (view.present()) {
      std::memcpy(data, view.data, layout.get_size());
    } else {
      std::memset(data, 0, layout.get_size());
    }
    return data;
  }

  /// The view's own memory, or new memory if it is absent.
  float* add_output(int argument, const dnnl::memory::desc& layout, const View& view) {
    return view.present() ? bind(argument, layout, view.data) : add(argument, layout);
  }

  /// The same, cleared, for what oneDNN adds to.
  float* add_sum(int argument, const dnnl::memory::desc& layout, const View& view) {
    return static_cast<float*>(
        std::memset(add_output(argument, layout, view), 0, layout.get_size()));
  }

  /// Runs the primitive with the direction's kernels.
  void run(const dnnl::primitive_desc& descriptor, const dnnl::primitive& primitive,
           const RnnLayouts& plain, const RecurrentDirection& direction) {
    const auto kernel = reorder_kernel(direction.kernel, plain.kernel,
                                       layout_of(descriptor, DNNL_ARG_WEIGHTS_LAYER));
    const auto recurrent = reorder_kernel(direction.recurrent_kernel, plain.recurrent_kernel,
                                          layout_of(descriptor, DNNL_ARG_WEIGHTS_ITER));
    bind(DNNL_ARG_WEIGHTS_LAYER, kernel->layout, kernel->values.data());
    bind(DNNL_ARG_WEIGHTS_ITER, recurrent->layout, recurrent->values.data());
    execute(primitive, descriptor.scratchpad_desc(), arguments_);
  }

  void copy_out(int argument, const View& view) const {
    if (!view.present()) return;
    const dnnl::memory& memory = arguments_.at(argument);
    std::memcpy(view.data, memory.get_data_handle(), memory.get_desc().get_size());
  }

 private:
  float* bind(int argument, const dnnl::memory::desc& layout, void* data) {
    arguments_[argument] = borrow(layout, data);
    return static_cast<float*>(data);
  }

  Arguments arguments_;
  std::vector<Buffer> owned_;
};

/// The backward pass takes all the forward pass's arguments again.
struct SavedBindings final : SavedState {
  std::array<Bindings, 2> directions;
};

/// Calls `function(row, step, values)` for the rows of a time-major `sequence`, which is in the
/// order that `direction` reads. With `last_only`, for those of the step read last.
template <class Function>
void for_each_row(const RecurrentCall& call, const RecurrentDirection& direction, float* sequence,
                  std::int64_t width, bool last_only, const Function& function) {
  constexpr std::int64_t kElementsPerThread = 1 << 16;
  const std::int64_t rows = call.input.shape[0];
  const std::int64_t steps = call.input.shape[1];
  const std::int64_t skipped = last_only ? steps - 1 : 0;
  parallel_for(steps - skipped, kElementsPerThread / (rows * width),
               [&](std::int64_t first, std::int64_t last) {
                 for (std::int64_t place = skipped + first; place < skipped + last; ++place) {
                   const std::int64_t step = direction.reverse ? steps - 1 - place : place;
                   for (std::int64_t row = 0; row < rows; ++row) {
                     function(row, step, sequence + (place * rows + row) * width);
                   }
                 }
               });
}

Bindings run_direction(const RecurrentCall& call, const RecurrentDirection& direction,
                       const dnnl::primitive_desc& descriptor, const dnnl::primitive& primitive) {
  const auto assign = fused::best_kernels<float>().assign;
  const RnnLayouts plain(call);
  const std::int64_t features = call.input.shape[2];
  const Rows<const float> input(call.input), dropout(direction.input_dropout);
  Bindings bound;
  for_each_row(call, direction, bound.add(DNNL_ARG_SRC_LAYER, plain.input), features, false,
               [&](std::int64_t row, std::int64_t step, float* values) {
                 assign(input.at(row, step), dropout.at(0, row), features, values);
               });
  // Left to assume zeros itself, oneDNN gets the recurrent kernel's gradient wrong, with no error.
  bound.add_copy(DNNL_ARG_SRC_ITER, plain.state, direction.initial_h);
  bound.add(DNNL_ARG_DST_ITER, plain.state);
  if (call.spec.cell == CellKind::lstm) {
    bound.add_copy(DNNL_ARG_SRC_ITER_C, plain.state, direction.initial_c);
    bound.add(DNNL_ARG_DST_ITER_C, plain.state);
  }
  to_onednn_bias(call.spec, direction.bias, bound.add(DNNL_ARG_BIAS, plain.bias));
  if (call.will_differentiate) bound.add(DNNL_ARG_WORKSPACE, descriptor.workspace_desc());
  float* const sequence = bound.add(DNNL_ARG_DST_LAYER, plain.output);

  bound.run(descriptor, primitive, plain, direction);

  const Rows<float> output(direction.output);
  for_each_row(call, direction, sequence, call.spec.units, !call.spec.return_sequences,
               [&](std::int64_t row, std::int64_t step, const float* values) {
                 assign(values, nullptr, call.spec.units, output.at(row, step));
               });
  bound.copy_out(DNNL_ARG_DST_ITER, direction.final_h);
  if (call.spec.cell == CellKind::lstm) bound.copy_out(DNNL_ARG_DST_ITER_C, direction.final_c);
  return bound;
}

void run_direction_gradient(const RecurrentCall& call, int index,
                            const RecurrentGradients& gradients, Bindings bound,
                            const dnnl::primitive_desc& descriptor,
                            const dnnl::primitive& primitive) {
  const fused::Kernels<float>& kernels = fused::best_kernels<float>();
  const RnnLayouts plain(call);
  const RecurrentDirection& direction = call.directions[index];
  const RecurrentDirectionGradients& wanted = gradients.directions[index];
  float* const d_sequence = bound.add_sum(DNNL_ARG_DIFF_DST_LAYER, plain.output, {});
  if (const Rows<const float> d_output(wanted.output); d_output.present()) {
    for_each_row(call, direction, d_sequence, call.spec.units, !call.spec.return_sequences,
                 [&](std::int64_t row, std::int64_t step, float* values) {
                   kernels.assign(d_output.at(row, step), nullptr, call.spec.units, values);
                 });
  }
  bound.add_copy(DNNL_ARG_DIFF_DST_ITER, plain.state, wanted.final_h);
  bound.add_output(DNNL_ARG_DIFF_SRC_ITER, plain.state, wanted.initial_h);
  if (call.spec.cell == CellKind::lstm) {
    bound.add_copy(DNNL_ARG_DIFF_DST_ITER_C, plain.state, wanted.final_c);
    bound.add_output(DNNL_ARG_DIFF_SRC_ITER_C, plain.state, wanted.initial_c);
  }
  bound.add_sum(DNNL_ARG_DIFF_WEIGHTS_LAYER, plain.kernel, wanted.kernel);
  bound.add_sum(DNNL_ARG_DIFF_WEIGHTS_ITER, plain.recurrent_kernel, wanted.recurrent_kernel);
  const float* const d_bias = bound.add_sum(DNNL_ARG_DIFF_BIAS, plain.bias, {});
  float* const d_dropped = bound.add(DNNL_ARG_DIFF_SRC_LAYER, plain.input);

  bound.run(descriptor, primitive, plain, direction);

  if (wanted.bias.present()) to_keras_bias_gradient(call.spec, d_bias, wanted.bias.as<float>());
  const Rows<float> d_input(gradients.input);
  if (!d_input.present()) return;
  const std::int64_t features = call.input.shape[2];
  const Rows<const float> dropout(direction.input_dropout);
  const auto write = index == 0 ? kernels.assign : kernels.add;
  for_each_row(call, direction, d_dropped, features, false,
               [&](std::int64_t row, std::int64_t step, const float* values) {
                 write(values, dropout.at(0, row), features, d_input.at(row, step));
               });
}

/// oneDNN's own exception would pass the handlers of cornu's errors.
template <class Function>
void with_typed_errors(const Function& function) {
  try {
    function();
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) {
      fail<OutOfMemoryError>("oneDNN ran out of memory: {}. Use a smaller batch.", error.what());
    }
    fail<DeviceError>("oneDNN failed: {}. Use the fused path instead.", error.what());
  }
}

}  // namespace

std::optional<std::string> declines_rnn(const RecurrentSpec& spec, DType dtype,
                                        bool will_differentiate) {
  if (dtype != DType::float32) return text("dtype is {}; oneDNN needs float32", dtype);
  if (spec.cell == CellKind::simple_rnn) {
    if (spec.activation == ActivationKind::relu) {
      return "activation is relu, with which oneDNN would turn NaN into 0";
    }
    if (spec.activation != ActivationKind::tanh && spec.activation != ActivationKind::sigmoid) {
      return "activation is neither tanh nor sigmoid, which oneDNN needs";
    }
  } else if (spec.activation != ActivationKind::tanh) {
    return "activation is not tanh, which oneDNN needs";
  } else if (spec.recurrent_activation != ActivationKind::sigmoid) {
    return "recurrent_activation is not sigmoid, which oneDNN needs";
  }
  // 3.13 writes past the end of its scratchpad when there are many more features than units.
  if (CORNU_ONEDNN_3 && will_differentiate && spec.cell == CellKind::gru && !spec.reset_after) {
    return "reset_after is false, and oneDNN 3's backward pass for that GRU can crash";
  }
  return std::nullopt;
}

std::unique_ptr<SavedState> rnn(const RecurrentCall& call) {
  auto saved = std::make_unique<SavedBindings>();
  with_typed_errors([&] {
    const ThreadCap cap;
    const dnnl::primitive_desc descriptor = describe_rnn(call);
    const dnnl::primitive primitive(descriptor);
    for (int d = 0; d < call.direction_count; ++d) {
      Bindings bound = run_direction(call, call.directions[d], descriptor, primitive);
      if (call.will_differentiate) saved->directions[d] = std::move(bound);
    }
  });
  if (!call.will_differentiate) return nullptr;
  return saved;
}

void rnn_gradient(const RecurrentCall& call, SavedState& saved,
                  const RecurrentGradients& gradients) {
  auto& kept = dynamic_cast<SavedBindings&>(saved);
  with_typed_errors([&] {
    const ThreadCap cap;
    const dnnl::primitive_desc descriptor = describe_rnn_gradient(call);
    const dnnl::primitive primitive(descriptor);
    for (int d = 0; d < call.direction_count; ++d) {
      run_direction_gradient(call, d, gradients, std::move(kept.directions[d]), descriptor,
                             primitive);
    }
  });
}

}  // namespace cornu::internal::cpu::onednn
