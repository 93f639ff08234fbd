#include <cornu/layers/recurrent/internal/stages.h>

#include <cstddef>
#include <typeinfo>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/recurrent/internal/path_control.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/layers/recurrent/stacked_cells.h>

namespace cornu::internal {

void make_stages(const RNN& layer) {
  RecurrentState& loop = RecurrentAccess::state(layer);
  loop.stages.clear();
  // A derived class may step differently.
  const Cell& stack = layer.cell();
  if (typeid(stack) != typeid(StackedRNNCells)) return;

  const BackendScope beside(LayerAccess::backend(layer));
  const std::vector<AnyLayer>& cells = static_cast<const StackedRNNCells&>(stack).cells();
  for (const AnyLayer& cell : cells) {
    const bool last = &cell == &cells.back();
    loop.stages.emplace_back(static_cast<const Cell&>(*cell),
                             RNNOptions{.return_sequences = !last || layer.return_sequences(),
                                        .go_backwards = layer.go_backwards(),
                                        .unroll = loop.options.unroll,
                                        .use_cudnn = loop.options.use_cudnn,
                                        .zero_output_for_mask = loop.options.zero_output_for_mask,
                                        .name = cell->name(),
                                        .dtype = cell->dtype_policy()});
  }
}

std::vector<const RNN*> stages_of(const RNN& layer) {
  std::vector<const RNN*> found;
  for (const RNN& stage : RecurrentAccess::state(layer).stages) {
    const std::vector<const RNN*> inner = stages_of(stage);
    found.insert(found.end(), inner.begin(), inner.end());
  }
  if (found.empty()) found.push_back(&layer);
  return found;
}

SequenceResult run_stages(const Layer& owner, const Direction& direction, const Tensor& x) {
  RecurrentState& loop = RecurrentAccess::state(direction.layer);
  std::span<const Tensor> states = direction.initial_state;
  Tensors carried;
  if (states.empty() && direction.layer.stateful() && !is_placeholder(x)) {
    carried = loop.carried.to_go_on_from(direction.layer.cell());
    states = carried;
  }

  SequenceResult result{x, {}};
  for (const RNN& stage : loop.stages) {
    const std::size_t count = states.empty() ? 0 : stage.cell().state_size().size();
    // Until the last stage the steps stay in the order of the input, and so of the mask.
    const Direction pass{stage, direction.flip_output && &stage == &loop.stages.back(),
                         states.first(count)};
    const SequenceResult own =
        run_sequence(owner, {&pass, 1}, result.outputs[0].with_mask(x.mask()));
    states = states.subspan(count);
    result.outputs = own.outputs;
    result.states.insert(result.states.end(), own.states.begin(), own.states.end());
  }
  if (direction.layer.stateful() && !is_placeholder(x) && PathSurvey::active() == nullptr) {
    loop.carried.keep(result.states);
  }
  return result;
}

}  // namespace cornu::internal
