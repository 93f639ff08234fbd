#include <algorithm>

#include <cornu/backends/cpu/recurrent/fused/packing.h>
#include <cornu/backends/cpu/recurrent/fused/passes.h>
#include <cornu/backends/cpu/recurrent/fused/worker.h>

namespace cornu::internal::cpu::fused {
namespace {

/// How many slots ahead memory is fetched, where bands are small.
constexpr std::int64_t kLeastLead = 8;

/// Takes one group of rows back through the sequence in one direction.
template <class T>
class GroupBackward {
 public:
  GroupBackward(const RecurrentCall& call, const RecurrentDirection& direction,
                const RecurrentDirectionGradients& gradients, const Sweep<T>& sweep,
                Strips<const T> transposed_weights, const RowGroup& group)
      : spec_(call.spec),
        gradients_(gradients),
        sweep_(sweep),
        kernels_(sweep.kernels),
        layout_(sweep.layout),
        weights_(transposed_weights),
        group_(group),
        reading_(call, direction.reverse),
        dropout_(direction.recurrent_dropout),
        d_output_(gradients.output),
        dh_(sweep.load_state(group, gradients.final_h)),
        dc_(sweep.load_state(group, gradients.final_c)),
        undropped_(dropout_.present() ? kMaxBandSize : 0, layout_.block_width),
        worker_(sweep, sweep.sharing.column_parts) {}

  void run() {
    if (d_output_.present() && !spec_.return_sequences) add_last_output_gradients();
    for (auto band = group_.bands.rbegin(); band != group_.bands.rend(); ++band) {
      if (d_output_.present() && spec_.return_sequences) add_output_gradients(*band);
      step(*band);
    }
    sweep_.store_state(group_, dh_, gradients_.initial_h);
    sweep_.store_state(group_, dc_, gradients_.initial_c);
  }

 private:
  void add_last_output_gradients() {
    for (std::int64_t i = 0; i < std::ssize(group_.members); ++i) {
      const std::int64_t row = group_.members[i];
      if (!ends_with_output(spec_, reading_, row)) continue;
      kernels_.add(d_output_.at(row), nullptr, layout_.units, dh_.row(i));
    }
  }

  /// A slot's h is the output of its step, and of the masked steps that repeat it.
  void add_output_gradients(const Band& band) {
    for (std::int64_t i = 0; i < band.size; ++i) {
      auto [row, t] = sweep_.schedule.slots[band.first_slot + i];
      do {
        kernels_.add(d_output_.at(row, t), nullptr, layout_.units, dh_.row(band.first_member + i));
        t = reading_.after(t);
      } while (!spec_.zero_output_for_mask && reading_.contains(t) && !reading_.is_live(row, t));
    }
  }

  void step(const Band& band) {
    const Matrix<T> records = sweep_.records.from(band.first_slot);
    worker_.expect(band.first_slot - std::max(band.size, kLeastLead), band.size,
                   band.size * layout_.block_width * layout_.column(layout_.gates), {},
                   spec_.return_sequences ? d_output_ : Rows<const T>());
    from_end_ = !from_end_;
    const bool needs_dh = gradients_.initial_h.present() || !group_.begins_with(band);
    for (const GateSpan* span = layout_.recurrent_spans.end();
         span != layout_.recurrent_spans.begin();) {
      --span;
      kernels_.step_back(sweep_.cell_step(spec_, *span, band, records, dh_, dc_));
      if (needs_dh || span->reads_reset_h) add_operand_gradient(*span, band, records);
    }
  }

  void add_operand_gradient(const GateSpan& span, const Band& band, Matrix<T> records) {
    const Matrix<T> total = (span.reads_reset_h ? dc_ : dh_).from(band.first_member);
    worker_.multiply({.rows = band.size,
                      .depth = layout_.column(span.gate_count),
                      .strips = layout_.block_strips,
                      .left = records.from(0, layout_.column(span.block)),
                      .right = weights_.from(0, layout_.column(span.first_gate) * kernels_.lanes),
                      .addend = dropout_.present() ? Matrix<T>() : total,
                      .out = dropout_.present() ? undropped_.from(0) : total,
                      .from_end = from_end_});
    for (std::int64_t i = 0; dropout_.present() && i < band.size; ++i) {
      const std::int64_t row = group_.members[band.first_member + i];
      kernels_.add(undropped_.row(i), dropout_.at(span.first_gate, row), layout_.units,
                   total.row(i));
    }
  }

  const RecurrentSpec& spec_;
  const RecurrentDirectionGradients& gradients_;
  const Sweep<T>& sweep_;
  const Kernels<T>& kernels_;
  const Layout& layout_;
  const Strips<const T> weights_;
  const RowGroup& group_;
  const Reading reading_;
  const Rows<const T> dropout_, d_output_;
  const OwnedMatrix<T> dh_, dc_, undropped_;
  Worker<T> worker_;
  bool from_end_ = false;
};

}  // namespace

template <class T>
void run_backward(const RecurrentCall& call, const Sweeps<T>& sweeps,
                  const RecurrentGradients& gradients) {
  std::array<PackedWeights<T>, 2> weights;
  for (int d = 0; d < call.direction_count; ++d) {
    const bool has_products = call.input.shape[1] > 1 || resets_before(call.spec) ||
                              gradients.directions[d].initial_h.present();
    if (!has_products) continue;
    weights[d] = pack_transposed_weights(call.directions[d].recurrent_kernel,
                                         sweeps[d]->layout.gates, sweeps[d]->kernels);
  }
  for_each_group(call, sweeps, [&](int d, const RowGroup& group) {
    GroupBackward<T>(call, call.directions[d], gradients.directions[d], *sweeps[d], *weights[d],
                     group)
        .run();
  });
}

template void run_backward(const RecurrentCall&, const Sweeps<float>&, const RecurrentGradients&);
template void run_backward(const RecurrentCall&, const Sweeps<double>&, const RecurrentGradients&);

}  // namespace cornu::internal::cpu::fused
