#include <cornu/backends/cuda/recurrent/fused/fused.h>

#include <utility>

#include <cornu/backends/cuda/gemm.h>
#include <cornu/backends/cuda/primitives.h>
#include <cornu/backends/cuda/recurrent/fused/loop.h>
#include <cornu/backends/cuda/recurrent/input_copies.h>

namespace cornu::internal::cuda::fused {
namespace {

struct Saved final : SavedState {
  Tapes tapes;
};

/// Some columns of a row-major matrix.
struct Block {
  void* data;
  std::int64_t row_stride, columns;

  GemmInput plain() const { return {data, row_stride}; }
  GemmInput transposed() const { return {data, row_stride, true}; }
  GemmOutput out() const { return {data, row_stride}; }
};

/// The work on all steps at once, before and after the loop.
class WholeSequence {
 public:
  WholeSequence(Context& context, const RecurrentCall& call)
      : context_(context),
        call_(call),
        sizes_(CallSizes::of(call)),
        copies_(InputCopies::of(call)),
        form_(form_of(call.spec)) {}

  Tapes make_tapes() const {
    const std::size_t plane = sizes_.bytes(sizes_.positions() * sizes_.units);
    Tapes tapes;
    for (int d = 0; d < sizes_.directions; ++d) {
      Tape& tape = tapes[d];
      tape.gates = context_.buffer(sizes_.gates * plane);
      if (!call_.will_differentiate) continue;
      tape.history_per_gate =
          form_ == Form::gru_before || call_.directions[d].recurrent_dropout.present();
      tape.history = context_.buffer(tape.history_per_gate ? sizes_.gates * plane : plane);
      if (form_ != Form::simple) tape.extras = context_.buffer(2 * plane);
    }
    return tapes;
  }

  /// The loop reads no masked step, so those need not be cleared.
  void project_input(const Tapes& tapes) const {
    const Buffer spread = copies_.has_dropout ? spread_input(context_, call_) : Buffer();
    for_each_reader([&](int d, int gate, int count) {
      const Block out = gates_of(tapes[d].gates.data(), gate, count);
      gemm(context_, {sizes_.dtype, sizes_.positions(), out.columns, sizes_.features,
                      copy_in(spread, call_.input, d, gate).plain(),
                      gates_of(call_.directions[d].kernel.data, gate, count).plain(), out.out()});
    });
  }

  void input_gradient(const Tapes& tapes, const View& out) const {
    if (!out.present()) return;
    const Buffer spread =
        context_.buffer(copies_.has_dropout ? sizes_.bytes(copies_.count * out.shape.count()) : 0);
    for_each_reader([&](int d, int gate, int count) {
      const Block gradient = gates_of(tapes[d].gates.data(), gate, count);
      const bool adds = d > 0 && !copies_.has_dropout;
      gemm(context_,
           {sizes_.dtype, sizes_.positions(), sizes_.features, gradient.columns, gradient.plain(),
            gates_of(call_.directions[d].kernel.data, gate, count).transposed(),
            copy_in(spread, out, d, gate).out(), adds});
    });
    if (copies_.has_dropout) collect_input_gradient(context_, call_, spread.data(), out);
  }

  void kernel_gradients(const Tapes& tapes, const RecurrentGradients& gradients) const {
    // The gradient at a masked step is zero, but zero times the NaN that may lie there is not.
    const bool needs_copy = copies_.has_dropout || call_.mask.present();
    Buffer spread;
    for_each_reader([&](int d, int gate, int count) {
      const View& out = gradients.directions[d].kernel;
      if (!out.present()) return;
      if (needs_copy && spread.size() == 0) spread = spread_input(context_, call_);
      sum_outer_products(copy_in(spread, call_.input, d, gate),
                         gates_of(tapes[d].gates.data(), gate, count),
                         gates_of(out.data, gate, count));
    });
  }

  /// Gate by gate and not batched, since cuBLAS shares out a long sum only in a single product.
  void recurrent_kernel_gradient(const Tape& tape, const View& out) const {
    if (!out.present()) return;
    const int on_tape = form_ == Form::gru_after ? 2 : sizes_.gates;
    for (int gate = 0, count = 0; gate < sizes_.gates; gate += count) {
      count = tape.history_per_gate || gate == on_tape ? 1 : on_tape;
      sum_outer_products(
          plane_of(tape.history, tape.history_per_gate ? gate : 0),
          gate < on_tape ? gates_of(tape.gates.data(), gate, count) : plane_of(tape.extras, 0),
          gates_of(out.data, gate, count));
    }
  }

  void bias_gradient(const Tape& tape, const View& out) const {
    if (!out.present()) return;
    sum_rows(tape.gates.data(), sizes_.columns(), out.data);
    if (form_ != Form::gru_after) return;
    void* const second_row = sizes_.advance(out.data, sizes_.columns());
    context_.copy_bytes(out.data, second_row, sizes_.bytes(2 * sizes_.units));
    sum_rows(tape.extras.data(), sizes_.units, sizes_.advance(second_row, 2 * sizes_.units));
  }

 private:
  /// Calls `visit(direction, first gate, gate count)` for the gates that share a copy of the input.
  template <class Visit>
  void for_each_reader(const Visit& visit) const {
    for (int d = 0; d < sizes_.directions; ++d) {
      const int count = copies_.per_gate[d] ? 1 : sizes_.gates;
      for (int gate = 0; gate < sizes_.gates; gate += count) visit(d, gate, count);
    }
  }

  /// That gate's copy in `spread`, or `whole` if nothing was spread.
  Block copy_in(const Buffer& spread, const View& whole, int direction, int gate) const {
    const std::int64_t width = sizes_.features;
    if (spread.size() == 0) return {whole.data, width, width};
    return {sizes_.advance(spread.data(), copies_.read_by(direction, gate) * width),
            copies_.count * width, width};
  }

  Block gates_of(void* matrix, int first, int count) const {
    return {sizes_.advance(matrix, first * sizes_.units), sizes_.columns(), count * sizes_.units};
  }

  Block plane_of(const Buffer& planes, int number) const {
    return {sizes_.advance(planes.data(), number * sizes_.positions() * sizes_.units), sizes_.units,
            sizes_.units};
  }

  void sum_outer_products(const Block& a, const Block& b, const Block& out) const {
    gemm(context_, {sizes_.dtype, a.columns, b.columns, sizes_.positions(), a.transposed(),
                    b.plain(), out.out()});
  }

  void sum_rows(void* matrix, std::int64_t columns, void* out) const {
    reduce(context_, Reduction::sum,
           packed_view(matrix, sizes_.dtype, {1, sizes_.positions(), columns}),
           packed_view(out, sizes_.dtype, {1, 1, columns}));
  }

  Context& context_;
  const RecurrentCall& call_;
  CallSizes sizes_;
  InputCopies copies_;
  Form form_;
};

}  // namespace

std::unique_ptr<SavedState> forward(Context& context, const RecurrentCall& call) {
  const WholeSequence whole(context, call);
  auto saved = std::make_unique<Saved>();
  saved->tapes = whole.make_tapes();
  whole.project_input(saved->tapes);
  loop_forward(context, call, saved->tapes);
  return saved;
}

void backward(Context& context, const RecurrentCall& call, SavedState& saved,
              const RecurrentGradients& gradients) {
  const Tapes tapes = std::move(static_cast<Saved&>(saved).tapes);
  loop_backward(context, call, tapes, gradients);
  const WholeSequence whole(context, call);
  whole.input_gradient(tapes, gradients.input);
  whole.kernel_gradients(tapes, gradients);
  for (int d = 0; d < call.direction_count; ++d) {
    whole.recurrent_kernel_gradient(tapes[d], gradients.directions[d].recurrent_kernel);
    whole.bias_gradient(tapes[d], gradients.directions[d].bias);
  }
}

}  // namespace cornu::internal::cuda::fused
