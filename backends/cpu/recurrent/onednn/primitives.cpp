#include <cornu/backends/cpu/recurrent/onednn/primitives.h>

#include <tuple>

namespace cornu::internal::cpu::onednn {
namespace {

using Tag = dnnl::memory::format_tag;

dnnl::memory::desc floats(const dnnl::memory::dims& sizes, Tag tag) {
  return {sizes, dnnl::memory::data_type::f32, tag};
}

dnnl::memory::desc weights(const RecurrentCall& call, std::int64_t rows, Tag tag) {
  return floats({1, 1, rows, gate_count(call.spec.cell), call.spec.units}, tag);
}

template <class Backward, class Hint, class... Args>
typename Backward::primitive_desc describe_backward(const Hint& hint, const Args&... args) {
#if CORNU_ONEDNN_3
  return {engine(), dnnl::prop_kind::backward, args..., hint, user_scratchpad()};
#else
  return {typename Backward::desc(dnnl::prop_kind::backward, args...), user_scratchpad(), engine(),
          hint};
#endif
}

/// `options` come before the direction in the cell's constructors, and `states` has a layout for
/// each of its states.
template <class Forward, class Backward, class Options, class States>
dnnl::primitive_desc describe_cell(const RecurrentCall& call, const RnnLayouts& plain,
                                   bool gradient, const Options& options, const States& states) {
  const auto tensors = [&](const dnnl::memory::desc& kernel, const dnnl::memory::desc& recurrent) {
    return std::tuple_cat(std::tuple(plain.input), states,
                          std::tuple(kernel, recurrent, plain.bias, plain.output), states);
  };
  const auto arguments =
      std::tuple_cat(options, std::tuple(dnnl::rnn_direction::unidirectional_left2right),
                     tensors(weights(call, call.input.shape[2], Tag::any),
                             weights(call, call.spec.units, Tag::any)));
  const dnnl::prop_kind kind = call.will_differentiate ? dnnl::prop_kind::forward_training
                                                       : dnnl::prop_kind::forward_inference;
  auto forward =
      std::apply([&](const auto&... args) { return describe<Forward>(kind, args...); }, arguments);
  if (!gradient) return forward;
  return std::apply(
      [&](const auto&... args) { return describe_backward<Backward>(forward, args...); },
      std::tuple_cat(arguments, tensors(plain.kernel, plain.recurrent_kernel)));
}

dnnl::primitive_desc describe_pass(const RecurrentCall& call, bool gradient) {
  const RnnLayouts plain(call);
  const std::tuple h(plain.state);
  const std::tuple<> no_options;
  if (call.spec.cell == CellKind::lstm) {
    return describe_cell<dnnl::lstm_forward, dnnl::lstm_backward>(call, plain, gradient, no_options,
                                                                  std::tuple_cat(h, h));
  }
  if (call.spec.cell == CellKind::simple_rnn) {
    const std::tuple activation(call.spec.activation == ActivationKind::tanh
                                    ? dnnl::algorithm::eltwise_tanh
                                    : dnnl::algorithm::eltwise_logistic);
    return describe_cell<dnnl::vanilla_rnn_forward, dnnl::vanilla_rnn_backward>(
        call, plain, gradient, activation, h);
  }
  if (call.spec.reset_after) {
    return describe_cell<dnnl::lbr_gru_forward, dnnl::lbr_gru_backward>(call, plain, gradient,
                                                                        no_options, h);
  }
  return describe_cell<dnnl::gru_forward, dnnl::gru_backward>(call, plain, gradient, no_options, h);
}

}  // namespace

RnnLayouts::RnnLayouts(const RecurrentCall& call) {
  const std::int64_t rows = call.input.shape[0];
  const std::int64_t steps = call.input.shape[1];
  const std::int64_t features = call.input.shape[2];
  const std::int64_t units = call.spec.units;
  const bool has_fourth_bias = call.spec.cell == CellKind::gru && call.spec.reset_after;
  input = floats({steps, rows, features}, Tag::tnc);
  output = floats({steps, rows, units}, Tag::tnc);
  state = floats({1, 1, rows, units}, Tag::ldnc);
  kernel = weights(call, features, Tag::ldigo);
  recurrent_kernel = weights(call, units, Tag::ldigo);
  bias = floats({1, 1, has_fourth_bias ? 4 : gate_count(call.spec.cell), units}, Tag::ldgo);
}

dnnl::primitive_desc describe_rnn(const RecurrentCall& call) { return describe_pass(call, false); }

dnnl::primitive_desc describe_rnn_gradient(const RecurrentCall& call) {
  return describe_pass(call, true);
}

}  // namespace cornu::internal::cpu::onednn
