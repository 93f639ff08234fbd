#include <algorithm>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/recurrent/fused/packing.h>
#include <cornu/backends/cpu/recurrent/fused/passes.h>

namespace cornu::internal::cpu::fused {
namespace {

/// Takes the one row of a call through the sequence in one direction. It makes the sums that a
/// group would, in the same order, but needs no schedule and reads the input where it lies.
template <class T>
class SingleRow {
 public:
  SingleRow(const RecurrentCall& call, const RecurrentDirection& direction, const Layout& layout,
            const Kernels<T>& kernels)
      : spec_(call.spec),
        direction_(direction),
        layout_(layout),
        kernels_(kernels),
        steps_(call.input.shape[1]),
        first_product_(first_products_are_zero<T>(call, direction) ? 1 : 0),
        input_(in_reading_order<const T>(call.input)),
        output_(spec_.return_sequences ? in_reading_order<T>(direction.output) : Matrix<T>()),
        bias_(pack_bias(direction.bias, layout, kernels)),
        scratch_(1 + std::min(steps_, kMaxBandSize), layout.record_width()),
        cell_{.activation = spec_.activation,
              .recurrent_activation = spec_.recurrent_activation,
              .rows = 1,
              .units = layout.units,
              .block_width = layout.block_width,
              .previous_h_block = layout.previous_h_block,
              .records = {},
              .h = scratch_.from(0),
              .c = scratch_.from(0, layout.block_width)} {}

  void run() {
    const PackedWeights<T> kernel = pack_weights(direction_.kernel, layout_.gates, kernels_);
    const PackedWeights<T> recurrent_kernel =
        first_product_ < steps_ ? pack_weights(direction_.recurrent_kernel, layout_.gates, kernels_)
                                : PackedWeights<T>();
    const FlushSubnormals flush;
    std::fill_n(scratch_.data, layout_.column(2), T{0});
    copy(direction_.initial_h.as<T>(), cell_.h.data);
    copy(direction_.initial_c.as<T>(), cell_.c.data);

    for (std::int64_t first = 0; first < steps_; first += kMaxBandSize) {
      const std::int64_t count = std::min(kMaxBandSize, steps_ - first);
      kernels_.multiply({.rows = count,
                         .depth = layout_.features,
                         .strips = layout_.gates * layout_.block_strips,
                         .left = input_.from(first),
                         .right = *kernel,
                         .addend = {bias_->data, 0},
                         .out = scratch_.from(1)});
      for (std::int64_t t = first; t < first + count; ++t) {
        cell_.records = scratch_.from(1 + t - first);
        step(t >= first_product_ ? *recurrent_kernel : Strips<T>(), t % 2 != 0);
        if (spec_.return_sequences) copy(cell_.h.data, output_.row(t));
      }
    }

    if (!spec_.return_sequences) copy(cell_.h.data, direction_.output.as<T>());
    copy(cell_.h.data, direction_.final_h.as<T>());
    copy(cell_.c.data, direction_.final_c.as<T>());
  }

 private:
  template <class Element>
  Matrix<Element> in_reading_order(const View& sequence) const {
    const Matrix<Element> steps{sequence.as<Element>(), sequence.strides[1]};
    return direction_.reverse ? Matrix<Element>{steps.row(steps_ - 1), -steps.pitch} : steps;
  }

  /// With no `weights`, the recurrent products are taken to be zero.
  void step(Strips<const T> weights, bool from_end) {
    const GateSpans& spans = layout_.recurrent_spans;
    // Products that no equations come between may swap places, and begin with what is in cache.
    if (from_end && spans.begin()->then == Equations::none) {
      for (const GateSpan* span = spans.end(); span != spans.begin();) {
        multiply(*--span, weights, from_end);
      }
      return run_equations(*(spans.end() - 1));
    }
    for (const GateSpan& span : spans) {
      multiply(span, weights, from_end);
      run_equations(span);
    }
  }

  void multiply(const GateSpan& span, Strips<const T> weights, bool from_end) const {
    const Matrix<T> out = cell_.records.from(0, layout_.column(span.block));
    const Matrix<T> bias = bias_->from(0, layout_.column(span.block));
    if (weights.data == nullptr) {
      if (span.stands_alone) kernels_.assign(bias.data, nullptr, layout_.block_width, out.data);
      return;
    }
    kernels_.multiply({.rows = 1,
                       .depth = layout_.units,
                       .strips = span.gate_count * layout_.block_strips,
                       .left = span.reads_reset_h
                                   ? cell_.records.from(0, layout_.column(kGruResetBlock))
                                   : cell_.h,
                       .right = weights.from(span.first_gate * layout_.block_strips),
                       .addend = span.stands_alone ? bias : out,
                       .out = out,
                       .from_end = from_end});
  }

  void run_equations(const GateSpan& span) {
    cell_.equations = span.then;
    if (span.then != Equations::none) kernels_.step(cell_);
  }

  /// One state, unless either side is absent.
  void copy(const T* from, T* to) const {
    if (from != nullptr && to != nullptr) kernels_.assign(from, nullptr, layout_.units, to);
  }

  const RecurrentSpec& spec_;
  const RecurrentDirection& direction_;
  const Layout& layout_;
  const Kernels<T>& kernels_;
  const std::int64_t steps_;
  const std::int64_t first_product_;  // The first step that needs one.
  const Matrix<const T> input_;
  const Matrix<T> output_;
  const PackedWeights<T> bias_;
  const OwnedMatrix<T> scratch_;  // The states, and then the records of a chunk of steps.
  CellStep<T> cell_;
};

}  // namespace

template <class T>
bool run_as_single_row(const RecurrentCall& call) {
  if (call.input.shape[0] != 1 || call.will_differentiate || call.mask.present()) return false;
  for (int d = 0; d < call.direction_count; ++d) {
    const RecurrentDirection& direction = call.directions[d];
    if (direction.input_dropout.present() || direction.recurrent_dropout.present()) return false;
  }
  const Kernels<T>& kernels = best_kernels<T>();
  const Layout layout(call, call.directions[0], kernels.lanes);
  const Sharing sharing = share_steps(call, layout);
  if (sharing.threads > 1 || sharing.column_parts > 1) return false;
  for (int d = 0; d < call.direction_count; ++d) {
    SingleRow<T>(call, call.directions[d], layout, kernels).run();
  }
  return true;
}

template bool run_as_single_row<float>(const RecurrentCall&);
template bool run_as_single_row<double>(const RecurrentCall&);

}  // namespace cornu::internal::cpu::fused
