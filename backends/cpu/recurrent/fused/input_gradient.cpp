#include <algorithm>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/recurrent/fused/packing.h>
#include <cornu/backends/cpu/recurrent/fused/passes.h>
#include <cornu/backends/cpu/recurrent/fused/worker.h>

namespace cornu::internal::cpu::fused {
namespace {

constexpr std::int64_t kChunkSlots = 72;

/// Adds one direction's share at the live steps, or with `is_first` overwrites them.
template <class T>
void add_direction(const RecurrentDirection& direction, const Sweep<T>& sweep, bool is_first,
                   const View& gradient) {
  const Rows<T> d_input(gradient);
  const Layout& layout = sweep.layout;
  const Kernels<T>& kernels = sweep.kernels;
  const PackedWeights<T> weights = pack_transposed_weights(direction.kernel, layout.gates, kernels);
  const Rows<const T> dropout(direction.input_dropout);
  const std::int64_t slot_cost = layout.features * layout.column(layout.gates);

  const auto add_chunk = [&](Worker<T>& worker, std::int64_t first_slot, std::int64_t slots,
                             Matrix<T> undropped) {
    worker.expect(first_slot + slots, slots, slots * slot_cost, Rows<const T>(gradient), {});
    for (const GateSpan& span : layout.input_spans) {
      worker.multiply({.rows = slots,
                       .depth = layout.column(span.gate_count),
                       .strips = (layout.features + kernels.lanes - 1) / kernels.lanes,
                       .left = sweep.records.from(first_slot, layout.column(span.block)),
                       .right = weights->from(0, layout.column(span.first_gate) * kernels.lanes),
                       .out = undropped});
      const auto write = is_first && span.first_gate == 0 ? kernels.assign : kernels.add;
      for (std::int64_t i = 0; i < slots; ++i) {
        const Slot slot = sweep.schedule.slots[first_slot + i];
        write(undropped.row(i), dropout.at(span.first_gate, slot.row), layout.features,
              d_input.at(slot.row, slot.step));
      }
    }
  };
  const std::int64_t grain = kWorkPerThread / slot_cost;
  parallel_for(sweep.schedule.slot_count(), grain, [&](std::int64_t first, std::int64_t last) {
    Worker<T> worker(sweep);
    const OwnedMatrix<T> undropped(kChunkSlots, layout.features);
    for (; first < last; first += kChunkSlots) {
      add_chunk(worker, first, std::min(kChunkSlots, last - first), undropped);
    }
  });
}

}  // namespace

template <class T>
void write_input_gradient(const RecurrentCall& call, const Sweeps<T>& sweeps,
                          const RecurrentGradients& gradients) {
  const Rows<T> d_input(gradients.input);
  if (!d_input.present()) return;
  const Reading reading(call, false);
  clear_masked_steps(reading, sweeps[0]->layout.features, d_input);
  for (int d = 0; d < call.direction_count; ++d) {
    add_direction(call.directions[d], *sweeps[d], d == 0, gradients.input);
  }
}

template void write_input_gradient(const RecurrentCall&, const Sweeps<float>&,
                                   const RecurrentGradients&);
template void write_input_gradient(const RecurrentCall&, const Sweeps<double>&,
                                   const RecurrentGradients&);

}  // namespace cornu::internal::cpu::fused
