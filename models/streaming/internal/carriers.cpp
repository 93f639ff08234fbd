#include <cornu/models/streaming/internal/carriers.h>

#include <cstddef>
#include <typeinfo>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/convolution/internal/convolution_access.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/padded_rank.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/internal/image_cell.h>
#include <cornu/layers/recurrent/internal/path_control.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/layers/recurrent/internal/stages.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/simple_rnn.h>

namespace cornu::internal {

namespace {

/// A layer with the cell, and so the weights, of `layer`, that returns its states and keeps none.
RNN stateless_twin(const RNN& layer) {
  const BackendScope beside(LayerAccess::backend(layer));
  RNNOptions options = RecurrentAccess::state(layer).options;
  options.return_state = true;
  options.stateful = false;
  options.activity_regularizer = {};
  options.name = layer.name();
  options.trainable = true;  // A frozen one would freeze the cell.
  options.dtype = layer.dtype_policy();
  RNN twin(layer.cell(), options);

  const std::vector<const RNN*> sources = stages_of(layer), targets = stages_of(twin);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    force_path(*targets[i], RecurrentAccess::state(*sources[i]).forced);
  }
  return twin;
}

class RecurrentCarrier : public Carrier {
 public:
  explicit RecurrentCarrier(const RNN& layer)
      : twin_(stateless_twin(layer)),
        returns_state_(layer.return_state()),
        repeats_(!RecurrentAccess::state(layer).options.zero_output_for_mask) {}

  std::vector<std::string> state_names() const override {
    const std::size_t count = twin_.cell().state_size().size();
    if (count == 1) return {"state"};
    if (dynamic_cast<const LSTMCell*>(&twin_.cell()) != nullptr ||
        ImageCell::of(twin_) != nullptr) {
      return {"state_h", "state_c"};
    }
    std::vector<std::string> names(count);
    for (std::size_t i = 0; i < count; ++i) names[i] = text("state_{}", i);
    return names;
  }

  bool gives_sequence() const override { return twin_.return_sequences(); }

  Memory start(std::int64_t batch) const override {
    const BackendScope beside(LayerAccess::backend(twin_));
    Tensors states = twin_.cell().get_initial_state(batch);
    for (Tensor& state : states) state = stop_gradient(cast(state, twin_.compute_dtype()));
    return {std::move(states), no_output(batch), {}};
  }

  Tensor output_for(const Tensors& states) const override {
    const Cell& top = stages_of(twin_).back()->cell();
    const std::size_t count = top.state_size().size();
    if (count > 0 && top.state_size().front() == top.output_size()) {
      return states[states.size() - count];
    }
    return no_output(states.front().shape().front());
  }

  Tensors advance(const Tensor& x, Memory& memory) const override {
    Tensors results = twin_.outputs(x, {.initial_state = memory.states, .training = false});
    Tensor& y = results.front();
    // Before a chunk's first real step the layer gives zeros, where one call would repeat.
    if (const Tensor mask = x.mask(); mask.defined() && repeats_) {
      if (gives_sequence()) {
        const Tensor begun = padded_rank(cumsum(cast(mask, DType::int32), 1) > 0, y.rank());
        y = where(begun, y, expand_dims(memory.output, 1)).with_mask(mask);
      } else {
        y = where(padded_rank(any(mask, 1), y.rank()), y, memory.output);
      }
    }
    memory.output = stop_gradient(gives_sequence() ? y[{kAll, -1}] : y);
    for (std::size_t i = 0; i < memory.states.size(); ++i) {
      memory.states[i] = stop_gradient(results[i + 1]);
    }
    if (!returns_state_) results.resize(1);
    return results;
  }

 private:
  Tensor no_output(std::int64_t batch) const {
    const BackendScope beside(LayerAccess::backend(twin_));
    if (ImageCell::of(twin_) != nullptr) return twin_.cell().get_initial_state(batch).front();
    return zeros({batch, twin_.cell().output_size()}, twin_.compute_dtype());
  }

  RNN twin_;
  bool returns_state_, repeats_;
};

/// Keeps the steps that a causal convolution still has to see.
class HistoryCarrier : public Carrier {
 public:
  HistoryCarrier(AnyLayer layer, std::int64_t channels)
      : layer_(std::move(layer)), channels_(channels) {}

  std::vector<std::string> state_names() const override { return {"history"}; }

  Memory start(std::int64_t batch) const override {
    const BackendScope beside(LayerAccess::backend(*layer_));
    return {
        zeros({batch, window_extent(convolution(), 0) - 1, channels_}, layer_->compute_dtype())};
  }

  Tensors advance(const Tensor& x, Memory& memory) const override {
    const BackendScope beside(LayerAccess::backend(*layer_));
    Tensor& history = memory.states.front();
    const Tensor steps = concatenate({history, cast(x, history.dtype())}, 1);
    history = stop_gradient(steps[{kAll, Slice{.start = x.shape()[1]}}]);
    return ConvolutionAccess::without_padding(convolution(), steps);
  }

 private:
  const detail::Convolution& convolution() const { return *layer_.get_if<detail::Convolution>(); }

  AnyLayer layer_;
  std::int64_t channels_;
};

std::unique_ptr<const Carrier> history_carrier(const detail::Convolution& layer, const Tensor& x) {
  if (LayerAccess::works_step_by_step(layer, x.rank())) return nullptr;
  if (!is_builtin(layer)) {
    if (window_extent(layer, 0) == 1) return nullptr;
    refuse_to_stream(layer, "its class may convolve in a way of its own.\nUse a plain Conv1D.");
  }
  if (layer.data_format() != "channels_last") {
    refuse_to_stream(layer, "a stream has its steps on axis 1, which needs \"channels_last\".");
  }
  if (layer.padding() != "causal") {
    refuse_to_stream(layer, text("with padding \"{}\" a step depends on later ones.\n"
                                 "Use a Conv1D with padding = \"causal\".",
                                 layer.padding()));
  }
  if (layer.strides()[0] != 1) {
    refuse_to_stream(layer, text("with strides of {} it does not give a step for each step.",
                                 layer.strides()[0]));
  }
  return std::make_unique<HistoryCarrier>(layer, x.shape().back());
}

std::unique_ptr<const Carrier> recurrent_carrier(const RNN& layer) {
  if (layer.go_backwards()) {
    refuse_to_stream(layer, "go_backwards makes it start at the end of the sequence.");
  }
  const std::type_info& type = typeid(layer);
  if (ImageCell::of(layer) == nullptr && type != typeid(RNN) && type != typeid(LSTM) &&
      type != typeid(GRU) && type != typeid(SimpleRNN)) {
    refuse_to_stream(layer,
                     "its class may run its cell in a way of its own.\nGive the cell to a plain "
                     "RNN.");
  }
  return std::make_unique<RecurrentCarrier>(layer);
}

}  // namespace

std::unique_ptr<const Carrier> make_carrier(const AnyLayer& layer, const Tensor& x) {
  if (layer.get_if<Bidirectional>() != nullptr) {
    refuse_to_stream(*layer,
                     "its backward half starts at the end of the sequence.\nUse a layer that reads "
                     "one way, or call the model on whole sequences.");
  }
  if (const auto* rnn = layer.get_if<RNN>()) return recurrent_carrier(*rnn);
  if (const auto* conv = layer.get_if<detail::Convolution>()) return history_carrier(*conv, x);
  return nullptr;
}

void refuse_to_stream(const Layer& layer, const std::string& reason) {
  fail<UnsupportedError>("{} cannot stream: {}", LayerAccess::label(layer), reason);
}

}  // namespace cornu::internal
