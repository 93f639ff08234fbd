#include <algorithm>
#include <span>
#include <vector>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/recurrent/fused/passes.h>
#include <cornu/backends/cpu/recurrent/fused/worker.h>

namespace cornu::internal::cpu::fused {
namespace {

constexpr std::int64_t kChunkSlots = 128;

struct Range {
  std::int64_t first;
  std::int64_t last;

  std::int64_t size() const { return last - first; }
};

Range part_of(std::int64_t total, std::int64_t parts, std::int64_t part) {
  return {part_begin(total, parts, part), part_begin(total, parts, part + 1)};
}

/// The gradients that a range of slots gives, with gates as wide as blocks. Unwanted ones are null.
template <class T>
struct PartialSums {
  OwnedMatrix<T> kernel, recurrent_kernel, bias;
};

/// One direction's weight gradients: the products of what each gate read with its gradient.
/// Threads take ranges of slots, whose sums are added in order afterwards. Where slots are too few
/// to pay for a copy of the gradients, threads share a range and take some of the weights' rows.
template <class T>
class WeightGradients {
 public:
  WeightGradients(const RecurrentCall& call, const RecurrentDirection& direction,
                  const RecurrentDirectionGradients& wanted, const Sweep<T>& sweep,
                  std::int64_t threads)
      : wanted_(wanted),
        sweep_(sweep),
        kernels_(sweep.kernels),
        layout_(sweep.layout),
        input_(call.input),
        input_dropout_(direction.input_dropout),
        recurrent_dropout_(direction.recurrent_dropout) {
    const std::int64_t slots = sweep.schedule.slot_count();
    const std::int64_t most_ranges = slots / (layout_.features + layout_.units);
    while (threads / row_parts_ > std::max<std::int64_t>(most_ranges, 1)) ++row_parts_;
    const auto sums_for = [&](const View& view, std::int64_t rows, int blocks) {
      return OwnedMatrix<T>(view.present() ? rows : 0, layout_.column(blocks));
    };
    for (std::int64_t range = 0; range < threads / row_parts_; ++range) {
      sums_.push_back({sums_for(wanted.kernel, layout_.features, layout_.gates),
                       sums_for(wanted.recurrent_kernel, layout_.units, layout_.gates),
                       sums_for(wanted.bias, 1, layout_.gradient_blocks)});
    }
  }

  std::int64_t task_count() const { return std::ssize(sums_) * row_parts_; }

  void run_task(std::int64_t task) const {
    const Range slots = part_of(sweep_.schedule.slot_count(), std::ssize(sums_), task / row_parts_);
    const std::int64_t capacity = std::min(kChunkSlots, slots.size());
    const OwnedMatrix<T> d_gates(layout_.gradient_blocks * layout_.block_strips,
                                 capacity * kernels_.lanes);
    const OwnedMatrix<T> operand(capacity, std::max(layout_.features, layout_.units));
    Worker<T> worker(sweep_);
    for (std::int64_t first = slots.first; first < slots.last; first += capacity) {
      worker.expect(first + capacity, capacity, capacity * layout_.slot_cost() / row_parts_ + 1,
                    input_, {});
      const Chunk chunk{{first, std::min(slots.last, first + capacity)},
                        first == slots.first,
                        d_gates,
                        operand,
                        worker};
      add_chunk(chunk, task % row_parts_, sums_[task / row_parts_]);
    }
  }

  /// Adds up the partial sums, into Keras's layout.
  void finish() const {
    finish_kernel(&PartialSums<T>::kernel, wanted_.kernel);
    finish_kernel(&PartialSums<T>::recurrent_kernel, wanted_.recurrent_kernel);
    if (!wanted_.bias.present()) return;
    for (int gate = 0; gate < layout_.gates; ++gate) {
      T* const out = wanted_.bias.as<T>() + gate * layout_.units;
      write_total(&PartialSums<T>::bias, 0, gate, out);
      if (!layout_.has_recurrent_bias) continue;
      write_total(&PartialSums<T>::bias, 0, layout_.recurrent_block(gate),
                  out + layout_.gates * layout_.units);
    }
  }

 private:
  using Member = OwnedMatrix<T> PartialSums<T>::*;

  struct Chunk {
    Range slots;
    bool is_first;
    Strips<T> d_gates;
    Matrix<T> operand;
    Worker<T>& worker;
  };

  void add_chunk(const Chunk& chunk, std::int64_t row_part, const PartialSums<T>& sums) const {
    kernels_.pack(sweep_.records.from(chunk.slots.first), chunk.slots.size(),
                  layout_.column(layout_.gradient_blocks), chunk.d_gates);
    if (wanted_.bias.present() && row_part == 0) {
      const T one = 1;
      accumulate(chunk, {&one, 0}, 1, {.gate_count = layout_.gradient_blocks}, sums.bias);
    }
    if (wanted_.kernel.present()) {
      add_kernel(chunk, part_of(layout_.features, row_parts_, row_part), layout_.input_spans,
                 input_dropout_, sums.kernel, [&](const GateSpan&, std::int64_t slot) {
                   return input_.at(slots()[slot].row, slots()[slot].step);
                 });
    }
    if (wanted_.recurrent_kernel.present()) {
      add_kernel(chunk, part_of(layout_.units, row_parts_, row_part), layout_.recurrent_spans,
                 recurrent_dropout_, sums.recurrent_kernel,
                 [&](const GateSpan& span, std::int64_t slot) {
                   const int block = span.reads_reset_h ? kGruResetBlock : layout_.previous_h_block;
                   return sweep_.records.row(slot) + layout_.column(block);
                 });
    }
  }

  /// `read(span, slot)` is the row that the span multiplied with this kernel, before dropout.
  template <class Read>
  void add_kernel(const Chunk& chunk, Range rows, const GateSpans& spans,
                  const Rows<const T>& dropout, Matrix<T> sum, const Read& read) const {
    if (rows.size() == 0) return;
    for (const GateSpan& span : spans) {
      for (std::int64_t slot = chunk.slots.first; slot < chunk.slots.last; ++slot) {
        const T* const factors = dropout.present()
                                     ? dropout.at(span.first_gate, slots()[slot].row) + rows.first
                                     : nullptr;
        kernels_.assign(read(span, slot) + rows.first, factors, rows.size(),
                        chunk.operand.row(slot - chunk.slots.first));
      }
      accumulate(chunk, chunk.operand, rows.size(), span, sum.from(rows.first));
    }
  }

  /// Adds the transpose of `operand`, times the span's gradients, to its gates in `sum`.
  void accumulate(const Chunk& chunk, Matrix<const T> operand, std::int64_t rows,
                  const GateSpan& span, Matrix<T> sum) const {
    const Matrix<T> out = sum.from(0, layout_.column(span.first_gate));
    chunk.worker.multiply({.rows = rows,
                           .depth = chunk.slots.size(),
                           .strips = span.gate_count * layout_.block_strips,
                           .left = {operand.data, 1},
                           .left_depth_stride = operand.pitch,
                           .right = chunk.d_gates.from(span.block * layout_.block_strips),
                           .addend = chunk.is_first ? Matrix<T>() : out,
                           .out = out});
  }

  void finish_kernel(Member member, const View& view) const {
    if (!view.present()) return;
    constexpr std::int64_t kElementsPerThread = 1 << 16;
    const Matrix<T> out{view.as<T>(), view.shape[1]};
    parallel_for(view.shape[0], kElementsPerThread / out.pitch,
                 [&](std::int64_t first, std::int64_t last) {
                   for (std::int64_t row = first; row < last; ++row) {
                     for (int gate = 0; gate < layout_.gates; ++gate) {
                       write_total(member, row, gate, out.row(row) + gate * layout_.units);
                     }
                   }
                 });
  }

  void write_total(Member member, std::int64_t row, int block, T* out) const {
    if (slots().empty()) {
      std::fill_n(out, layout_.units, T{0});
      return;
    }
    for (const PartialSums<T>& sums : sums_) {
      const auto write = &sums == sums_.data() ? kernels_.assign : kernels_.add;
      write((sums.*member).row(row) + layout_.column(block), nullptr, layout_.units, out);
    }
  }

  std::span<const Slot> slots() const { return sweep_.schedule.slots; }

  const RecurrentDirectionGradients& wanted_;
  const Sweep<T>& sweep_;
  const Kernels<T>& kernels_;
  const Layout& layout_;
  const Rows<const T> input_, input_dropout_, recurrent_dropout_;
  std::int64_t row_parts_ = 1;
  std::vector<PartialSums<T>> sums_;
};

}  // namespace

template <class T>
void write_weight_gradients(const RecurrentCall& call, const Sweeps<T>& sweeps,
                            const RecurrentGradients& gradients) {
  for (int d = 0; d < call.direction_count; ++d) {
    const RecurrentDirectionGradients& wanted = gradients.directions[d];
    if (!wanted.kernel.present() && !wanted.recurrent_kernel.present() && !wanted.bias.present()) {
      continue;
    }
    const Sweep<T>& sweep = *sweeps[d];
    const WeightGradients<T> sums(
        call, call.directions[d], wanted, sweep,
        part_count(sweep.schedule.slot_count() * sweep.layout.slot_cost(), kWorkPerThread));
    parallel_tasks(sums.task_count(), [&](std::int64_t task) { sums.run_task(task); });
    sums.finish();
  }
}

template void write_weight_gradients(const RecurrentCall&, const Sweeps<float>&,
                                     const RecurrentGradients&);
template void write_weight_gradients(const RecurrentCall&, const Sweeps<double>&,
                                     const RecurrentGradients&);

}  // namespace cornu::internal::cpu::fused
