#include <cornu/layers/recurrent/internal/traced_loop.h>

#include <cstdint>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/step/scan_op.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/recurrent/internal/input_checks.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>

namespace cornu::internal {

namespace {

/// `outputs`, which are zero at masked steps, with each of those repeating the step read before it.
Tensor with_repeats(const Tensor& outputs, const Tensor& mask, bool reverse) {
  const Tensor origins = uninitialized(mask.shape(), DType::int64, host_backend());
  run_on_host(contiguous(mask.to(Device())), origins,
              [reverse](const View& keeps, const View& out) {
                const std::int64_t steps = keeps.shape[1];
                for (std::int64_t row = 0; row < keeps.shape[0]; ++row) {
                  std::int64_t origin = 0;
                  for (std::int64_t i = 0; i < steps; ++i) {
                    const std::int64_t slot = row * steps + (reverse ? steps - 1 - i : i);
                    if (i == 0 || keeps.as<bool>()[slot]) origin = slot;
                    out.as<std::int64_t>()[slot] = origin;
                  }
                }
              });
  return lookup_rows(reshape(outputs, {mask.size(), outputs.shape().back()}), origins);
}

}  // namespace

std::optional<CellOutput> run_traced(const RNN& layer, const Tensor& x, const Tensor& mask,
                                     Tensors states, bool flip_output) {
  RecurrentState& loop = RecurrentAccess::state(layer);
  const RNNOptions& options = loop.options;
  const Cell& cell = layer.cell();
  const StepFacts facts{x.shape()[0], x.shape()[2], RecurrentAccess::training(),
                        options.return_sequences};
  if (!loop.tracer.admits(cell, facts)) return std::nullopt;
  if (states.empty()) states = cell.get_initial_state(facts.batch);
  check_cell_states(cell, states, facts.batch);
  const std::optional<TracedStep> traced = loop.tracer.trace(cell, facts);
  if (!traced) return std::nullopt;

  if (!options.return_sequences)
    states.push_back(zeros({facts.batch, cell.output_size()}, x.dtype()));
  Tensors results =
      scan(*traced, loop.tracer.programs(), {x, mask, std::move(states), options.go_backwards});
  const auto place = options.return_sequences ? results.begin() : results.end() - 1;
  Tensor output = *place;
  results.erase(place);

  if (options.return_sequences) {
    if (mask.defined() && !options.zero_output_for_mask) {
      output = with_repeats(output, mask, options.go_backwards);
    }
    if (flip_output) output = contiguous(flip(output, 1));
  } else if (mask.defined() && options.zero_output_for_mask) {
    output = where(mask[{kAll, options.go_backwards ? 0 : -1, kNewAxis}], output, 0);
  }
  return CellOutput{output, std::move(results)};
}

}  // namespace cornu::internal
