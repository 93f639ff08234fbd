#pragma once

#include <cornu/framework/internal/recurrent_call.h>
#include <cornu/layers/recurrent/builtin.h>

namespace cornu::internal {

// The options structs are flat, so they share their fields by name alone.

template <class Options>
detail::CellSettings cell_settings_from(CellKind kind, std::int64_t units, const Options& options) {
  detail::CellSettings settings{.kind = kind,
                                .units = units,
                                .activation = options.activation,
                                .use_bias = options.use_bias,
                                .kernel_initializer = options.kernel_initializer,
                                .recurrent_initializer = options.recurrent_initializer,
                                .bias_initializer = options.bias_initializer,
                                .kernel_regularizer = options.kernel_regularizer,
                                .recurrent_regularizer = options.recurrent_regularizer,
                                .bias_regularizer = options.bias_regularizer,
                                .kernel_constraint = options.kernel_constraint,
                                .recurrent_constraint = options.recurrent_constraint,
                                .bias_constraint = options.bias_constraint,
                                .dropout = options.dropout,
                                .recurrent_dropout = options.recurrent_dropout,
                                .seed = options.seed};
  if constexpr (requires { options.recurrent_activation; }) {
    settings.recurrent_activation = options.recurrent_activation;
  }
  if constexpr (requires { options.unit_forget_bias; }) {
    settings.unit_forget_bias = options.unit_forget_bias;
  }
  if constexpr (requires { options.reset_after; }) settings.reset_after = options.reset_after;
  return settings;
}

template <class Options>
RNNOptions rnn_options_from(const Options& options) {
  return {.return_sequences = options.return_sequences,
          .return_state = options.return_state,
          .go_backwards = options.go_backwards,
          .stateful = options.stateful,
          .unroll = options.unroll,
          .use_cudnn = options.use_cudnn,
          .zero_output_for_mask = options.zero_output_for_mask,
          .activity_regularizer = options.activity_regularizer,
          .name = options.name,
          .trainable = options.trainable,
          .dtype = options.dtype};
}

}  // namespace cornu::internal
