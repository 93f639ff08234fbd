#include <algorithm>
#include <span>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/recurrent/fused/packing.h>
#include <cornu/backends/cpu/recurrent/fused/passes.h>
#include <cornu/backends/cpu/recurrent/fused/worker.h>

namespace cornu::internal::cpu::fused {
namespace {

template <class T>
struct ForwardWeights {
  PackedWeights<T> kernel;
  PackedWeights<T> recurrent_kernel;
  PackedWeights<T> bias;
  bool skips_first_products = false;
};

/// Takes one group of rows through the sequence in one direction.
template <class T>
class GroupForward {
 public:
  GroupForward(const RecurrentCall& call, const RecurrentDirection& direction,
               const Sweep<T>& sweep, const ForwardWeights<T>& weights, const RowGroup& group)
      : call_(call),
        direction_(direction),
        sweep_(sweep),
        kernels_(sweep.kernels),
        layout_(sweep.layout),
        weights_(weights),
        group_(group),
        input_(call.input),
        input_dropout_(direction.input_dropout),
        recurrent_dropout_(direction.recurrent_dropout),
        output_(direction.output),
        chunk_capacity_(std::min(kMaxBandSize, std::ssize(group.members) * call.input.shape[1])),
        h_(sweep.load_state(group, direction.initial_h)),
        c_(sweep.load_state(group, direction.initial_c)),
        operand_(chunk_capacity_, std::max(layout_.features, layout_.units)),
        chunk_records_(call.will_differentiate ? 0 : chunk_capacity_, layout_.record_width()),
        worker_(sweep, sweep.sharing.column_parts) {}

  void run() {
    // The input product is made for a chunk of steps at a time: enough to be a large product, and
    // few enough to be in cache when the steps need it.
    std::span<const Band> bands = group_.bands;
    while (!bands.empty()) {
      std::size_t count = 0;
      std::int64_t slots = 0;
      while (count < bands.size() && slots + bands[count].size <= chunk_capacity_) {
        slots += bands[count++].size;
      }
      run_chunk(bands.first(count), slots);
      bands = bands.subspan(count);
    }
    sweep_.store_state(group_, h_, direction_.final_h);
    sweep_.store_state(group_, c_, direction_.final_c);
    finish_outputs();
  }

 private:
  void run_chunk(std::span<const Band> bands, std::int64_t slots) {
    const std::int64_t first_slot = bands.front().first_slot;
    const Matrix<T> records =
        call_.will_differentiate ? sweep_.records.from(first_slot) : chunk_records_.from(0);
    worker_.expect(
        first_slot + slots, slots, slots * layout_.slot_cost(), input_,
        call_.spec.return_sequences ? Rows<const T>(direction_.output) : Rows<const T>());
    for (const GateSpan& span : layout_.input_spans) {
      multiply_inputs(span, first_slot, slots, records);
    }
    for (const Band& band : bands) step(band, records.from(band.first_slot - first_slot));
  }

  void multiply_inputs(const GateSpan& span, std::int64_t first_slot, std::int64_t slots,
                       Matrix<T> records) {
    for (std::int64_t i = 0; i < slots; ++i) {
      const Slot slot = sweep_.schedule.slots[first_slot + i];
      kernels_.assign(input_.at(slot.row, slot.step), input_dropout_.at(span.first_gate, slot.row),
                      layout_.features, operand_.row(i));
    }
    worker_.multiply({.rows = slots,
                      .depth = layout_.features,
                      .strips = span.gate_count * layout_.block_strips,
                      .left = operand_,
                      .right = weights_.kernel->from(span.first_gate * layout_.block_strips),
                      .addend = bias_of(span),
                      .out = records.from(0, layout_.column(span.block))});
  }

  void step(const Band& band, Matrix<T> records) {
    from_end_ = !from_end_;
    const bool is_zero = weights_.skips_first_products && group_.begins_with(band);
    for (const GateSpan& span : layout_.recurrent_spans) {
      if (!is_zero) {
        multiply_state(span, band, records);
      } else if (span.stands_alone) {
        for (std::int64_t i = 0; i < band.size; ++i) {
          kernels_.assign(bias_of(span).data, nullptr, layout_.block_width,
                          records.row(i) + layout_.column(span.block));
        }
      }
      kernels_.step(sweep_.cell_step(call_.spec, span, band, records, h_, c_));
    }
    if (!call_.spec.return_sequences) return;
    for (std::int64_t i = 0; i < band.size; ++i) {
      const Slot slot = sweep_.schedule.slots[band.first_slot + i];
      kernels_.assign(h_.row(band.first_member + i), nullptr, layout_.units,
                      output_.at(slot.row, slot.step));
    }
  }

  void multiply_state(const GateSpan& span, const Band& band, Matrix<T> records) {
    const Matrix<T> out = records.from(0, layout_.column(span.block));
    worker_.multiply(
        {.rows = band.size,
         .depth = layout_.units,
         .strips = span.gate_count * layout_.block_strips,
         .left = recurrent_operand(span, band, records),
         .right = weights_.recurrent_kernel->from(span.first_gate * layout_.block_strips),
         .addend = span.stands_alone ? bias_of(span) : out,
         .out = out,
         .from_end = from_end_});
  }

  Matrix<const T> recurrent_operand(const GateSpan& span, const Band& band, Matrix<T> records) {
    const Matrix<T> h = span.reads_reset_h ? records.from(0, layout_.column(kGruResetBlock))
                                           : h_.from(band.first_member);
    if (!recurrent_dropout_.present()) return h;
    for (std::int64_t i = 0; i < band.size; ++i) {
      const std::int64_t row = group_.members[band.first_member + i];
      kernels_.assign(h.row(i), recurrent_dropout_.at(span.first_gate, row), layout_.units,
                      operand_.row(i));
    }
    return operand_;
  }

  Matrix<const T> bias_of(const GateSpan& span) const {
    return {weights_.bias->data + layout_.column(span.block), 0};
  }

  /// Writes the outputs that no slot has written.
  void finish_outputs() {
    const Reading reading(call_, direction_.reverse);
    for (std::int64_t i = 0; i < std::ssize(group_.members); ++i) {
      const std::int64_t row = group_.members[i];
      if (!call_.spec.return_sequences) {
        copy_or_clear(ends_with_output(call_.spec, reading, row) ? h_.row(i) : nullptr,
                      output_.at(row));
      } else if (reading.has_mask()) {
        fill_masked_steps(reading, row);
      }
    }
  }

  void fill_masked_steps(const Reading& reading, std::int64_t row) {
    const T* repeated = nullptr;
    for (std::int64_t t = reading.first(); reading.contains(t); t = reading.after(t)) {
      if (!reading.is_live(row, t)) {
        copy_or_clear(repeated, output_.at(row, t));
      } else if (!call_.spec.zero_output_for_mask) {
        repeated = output_.at(row, t);
      }
    }
  }

  void copy_or_clear(const T* source, T* out) const {
    if (source == nullptr) {
      std::fill_n(out, layout_.units, T{0});
    } else {
      kernels_.assign(source, nullptr, layout_.units, out);
    }
  }

  const RecurrentCall& call_;
  const RecurrentDirection& direction_;
  const Sweep<T>& sweep_;
  const Kernels<T>& kernels_;
  const Layout& layout_;
  const ForwardWeights<T>& weights_;
  const RowGroup& group_;
  const Rows<const T> input_, input_dropout_, recurrent_dropout_;
  const Rows<T> output_;
  const std::int64_t chunk_capacity_;
  const OwnedMatrix<T> h_, c_, operand_, chunk_records_;
  Worker<T> worker_;
  bool from_end_ = false;
};

}  // namespace

template <class T>
Sweeps<T> run_forward(const RecurrentCall& call) {
  const Kernels<T>& kernels = best_kernels<T>();
  const Sharing sharing = share_steps(call, Layout(call, call.directions[0], kernels.lanes));
  Sweeps<T> sweeps;
  std::array<ForwardWeights<T>, 2> weights;
  for (int d = 0; d < call.direction_count; ++d) {
    const RecurrentDirection& direction = call.directions[d];
    Sweep<T>& sweep = sweeps[d].emplace(
        Sweep<T>{kernels, Layout(call, direction, kernels.lanes),
                 make_schedule(Reading(call, direction.reverse), sharing.groups), sharing});
    if (call.will_differentiate) {
      sweep.records = OwnedMatrix<T>(sweep.schedule.slot_count(), sweep.layout.record_width());
    }
    weights[d] = {pack_weights(direction.kernel, sweep.layout.gates, kernels),
                  pack_weights(direction.recurrent_kernel, sweep.layout.gates, kernels),
                  pack_bias(direction.bias, sweep.layout, kernels),
                  first_products_are_zero<T>(call, direction)};
  }
  for_each_group(call, sweeps, [&](int d, const RowGroup& group) {
    GroupForward<T>(call, call.directions[d], *sweeps[d], weights[d], group).run();
  });
  return sweeps;
}

template Sweeps<float> run_forward(const RecurrentCall&);
template Sweeps<double> run_forward(const RecurrentCall&);

}  // namespace cornu::internal::cpu::fused
