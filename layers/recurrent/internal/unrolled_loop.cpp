#include <cornu/layers/recurrent/internal/unrolled_loop.h>

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/tape.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/recurrent/internal/image_cell.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/layers/recurrent/internal/sequence_masks.h>

namespace cornu::internal {

namespace {

/// What a cell reads in place of padding. A zero gradient times NaN is still NaN, so this must be
/// neither NaN nor a point at which the cell has no derivative, as zero is for one that divides by
/// its input's spread. A real step is safe, but only a traceable cell is sure to keep it to its
/// row.
Operand filler_for(const RNN& layer, const Tensor& x, const Tensor& mask) {
  RecurrentState& loop = RecurrentAccess::state(layer);
  const StepFacts facts{x.shape()[0], x.shape()[2], RecurrentAccess::training(), true};
  const bool is_needed = open_tapes() > 0 && loop.traits.is_traced() && x.size() > 0;
  if (!is_needed || !loop.tracer.admits(layer.cell(), facts)) return 0;
  const std::vector<std::uint8_t> keeps = mask.to_vector<std::uint8_t>();
  const std::int64_t slot = std::find(keeps.begin(), keeps.end(), 1) - keeps.begin();
  if (slot == mask.size()) return 1;
  return stop_gradient(x)[{slot / x.shape()[1], slot % x.shape()[1]}];
}

}  // namespace

CellOutput run_unrolled(const RNN& layer, const Tensor& x, const Tensor& mask, Tensors states,
                        bool flip_output) {
  const RNNOptions& options = RecurrentAccess::state(layer).options;
  if (const ImageCell* images = ImageCell::of(layer)) {
    return images->run(options, x, mask, std::move(states), flip_output);
  }
  const Cell& cell = layer.cell();
  const std::int64_t batch = x.shape()[0], steps = x.shape()[1];
  if (is_placeholder(x)) {
    rehearse_step(cell, {batch, x.shape()[2], RecurrentAccess::training(), true});
    const Shape shape{batch, steps, cell.output_size()};
    CellOutput shapes{placeholder(options.return_sequences ? shape : shape.without(1), x.dtype()),
                      {}};
    for (const std::int64_t width : cell.state_size()) {
      shapes.states.push_back(placeholder({batch, width}, x.dtype()));
    }
    return shapes;
  }
  const Tensor keep = mask.defined() ? expand_dims(mask, -1) : Tensor();
  const Tensor filled = mask.defined() ? where(keep, x, filler_for(layer, x, mask)) : x;
  if (states.empty()) states = cell.get_initial_state(batch);
  if (steps == 0) {
    const Shape shape{batch, 0, cell.output_size()};
    return {zeros(options.return_sequences ? shape : shape.without(1), x.dtype()), states};
  }

  // One unstack and one stack keep the backward pass linear in the steps, where a slice for each
  // would not.
  const Tensors inputs = unstack(filled, 1);
  const Tensors keeps = mask.defined() ? unstack(keep, 1) : Tensors();

  SequenceMasks dropout_masks;
  Tensor output;
  Tensors outputs;
  if (options.return_sequences) outputs.resize(steps);
  for (std::int64_t i = 0; i < steps; ++i) {
    const std::int64_t t = options.go_backwards ? steps - 1 - i : i;
    dropout_masks.begin_step();
    Tensors next = cell.outputs(inputs[t], {.initial_state = states});
    if (mask.defined()) {
      const bool repeats = output.defined() && !options.zero_output_for_mask;
      next[0] = where(keeps[t], next[0], repeats ? Operand(output) : Operand(0));
      for (std::size_t s = 0; s < states.size(); ++s) {
        next[s + 1] = where(keeps[t], next[s + 1], states[s]);
      }
    }
    output = next[0];
    states.assign(next.begin() + 1, next.end());
    if (options.return_sequences) outputs[flip_output ? steps - 1 - t : t] = output;
  }
  return {options.return_sequences ? stack(outputs, 1) : output, std::move(states)};
}

}  // namespace cornu::internal
