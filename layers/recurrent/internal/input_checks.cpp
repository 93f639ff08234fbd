#include <cornu/layers/recurrent/internal/input_checks.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/internal/image_cell.h>

namespace cornu::internal {

namespace {

std::string label_of(const Layer& layer) { return detail::ObjectAccess::label(layer); }

bool differ(std::int64_t a, std::int64_t b) { return a != kAnySize && b != kAnySize && a != b; }

const Tensor& only_input(const Layer& owner, const Tensors& inputs) {
  if (inputs.size() != 1) {
    fail("{} takes one input, but got {}.\nPass states as initial_state.", label_of(owner),
         inputs.size());
  }
  return inputs.front();
}

bool returns_last_step(const AnyLayer& layer) {
  if (const auto* pair = layer.get_if<Bidirectional>()) {
    return !pair->forward_layer().return_sequences();
  }
  const auto* rnn = layer.get_if<RNN>();
  return rnn != nullptr && !rnn->return_sequences();
}

std::string rank_advice(const Tensor& x) {
  if (x.rank() > 3) return "Reshape it so that each step is one vector.";
  const AnyLayer before = producer_of(x);
  if (returns_last_step(before)) {
    return text(
        "The layer before it, {}, returns its last step only: set return_sequences = true there.",
        label_of(*before));
  }
  return "Put an Embedding before it for token ids, or use expand_dims(x, -1) for one feature.";
}

void check_features(const Layer& owner, const Cell& cell, const Shape& shape) {
  if (shape.back() == kAnySize) {
    fail<ShapeError>(
        "{} needs to know the number of features, but got {}.\n"
        "Only the batch and the steps may be left open in the model's Input.",
        label_of(owner), shape);
  }
  if (!cell.built()) return;
  const std::int64_t features = LayerAccess::built_shapes(cell).front().back();
  if (shape.back() != features) {
    fail<ShapeError>(
        "{} was built for {} features a step, but got an input of shape {}.\n"
        "Give it that many, or make another layer for this input.",
        label_of(owner), features, shape);
  }
}

bool has_spare_axis(const Tensor& mask) { return mask.rank() == 3 && mask.shape().back() == 1; }

void check_mask(const Layer& owner, const Tensor& mask) {
  if (!mask.defined() || mask.rank() == 2 || has_spare_axis(mask)) return;
  fail<ShapeError>(
      "{} needs a mask of shape (batch, steps), but got {}.\n"
      "Give it one value for each step, with {{.mask = ...}}.",
      label_of(owner), mask.shape());
}

void check_stateful_batch(const Layer& owner, const RNN& layer, const Shape& shape) {
  if (!layer.built() && shape.front() == kAnySize) {
    fail<ShapeError>(
        "{} is stateful, so it needs a fixed batch size, but got {}.\n"
        "Set batch_size in the options of the model's Input.",
        label_of(owner), shape);
  }
  if (!layer.built()) return;
  const std::int64_t rows = LayerAccess::built_shapes(layer).front().front();
  if (differ(shape.front(), rows)) {
    fail<ShapeError>(
        "{0} is stateful and keeps the states of {1} rows, but got a batch of {2}.\n"
        "Use batch_size = {1}, and a number of samples that {1} divides.",
        label_of(owner), rows, shape.front());
  }
}

bool differ(const Shape& a, const Shape& b) {
  const auto agree = [](std::int64_t m, std::int64_t n) { return !differ(m, n); };
  return !std::equal(a.begin(), a.end(), b.begin(), b.end(), agree);
}

void add_state_shapes(const Cell& cell, std::int64_t batch, std::vector<Shape>& shapes) {
  for (const std::int64_t width : cell.state_size()) shapes.push_back({batch, width});
}

void check_states(const Layer& owner, const Tensors& states, const std::vector<Shape>& shapes) {
  if (states.size() != shapes.size()) {
    fail("{} has {} state{}, but initial_state holds {}.\nGive all of them, or none.",
         label_of(owner), shapes.size(), shapes.size() == 1 ? "" : "s", states.size());
  }
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    if (!states[i].defined()) {
      fail("{} needs a tensor for every state, but initial_state[{}] is undefined.",
           label_of(owner), i);
    }
    if (differ(states[i].shape(), shapes[i])) {
      fail<ShapeError>("{} needs initial_state[{}] to have the shape {}, {}, but got {}.",
                       label_of(owner), i,
                       shapes[i].rank() == 2 ? "(batch, units)" : "of a step's output", shapes[i],
                       states[i].shape());
    }
  }
}

}  // namespace

void check_sequence_call(const Layer& owner, std::initializer_list<const RNN*> directions,
                         const Tensors& inputs, const CallOptions& options) {
  const Tensor& x = only_input(owner, inputs);
  std::vector<Shape> states;
  for (const RNN* layer : directions) {
    if (const ImageCell* images = ImageCell::of(*layer)) {
      states.insert(states.end(), 2, images->check_sequence(label_of(owner), x.shape()));
    } else if (x.rank() == 3) {
      check_features(owner, layer->cell(), x.shape());
      check_mask(owner, options.mask.defined() ? options.mask : x.mask());
      if (!options.initial_state.empty())
        add_state_shapes(layer->cell(), x.shape().front(), states);
    } else {
      fail<ShapeError>("{} needs an input of shape (batch, steps, features), but got {}.\n{}",
                       label_of(owner), x.shape(), rank_advice(x));
    }
    if (layer->stateful()) check_stateful_batch(owner, *layer, x.shape());
  }
  if (!options.initial_state.empty()) check_states(owner, options.initial_state, states);
}

Tensor with_step_mask(const Tensor& x, const Tensor& mask) {
  if (!mask.defined()) return x;
  return x.with_mask(x.rank() == 3 && has_spare_axis(mask) ? squeeze(mask, -1) : mask);
}

void check_step_call(const Cell& cell, const Tensors& inputs, const CallOptions& options) {
  const Tensor& x = only_input(cell, inputs);
  if (x.rank() != 2) {
    fail<ShapeError>(
        "{} takes one step, of shape (batch, features), but got {}.\n"
        "Wrap it in RNN to run it over a sequence.",
        label_of(cell), x.shape());
  }
  check_features(cell, cell, x.shape());
  if (!options.initial_state.empty()) check_cell_states(cell, options.initial_state, x.shape()[0]);
}

void check_cell_states(const Cell& cell, const Tensors& states, std::int64_t batch) {
  std::vector<Shape> shapes;
  add_state_shapes(cell, batch, shapes);
  check_states(cell, states, shapes);
}

}  // namespace cornu::internal
