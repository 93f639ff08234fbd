#include <cornu/backends/cuda/recurrent/fused/loop.h>

#include <cornu_launch.h>

#include <cornu/backends/cuda/gemm.h>
#include <cornu/backends/cuda/recurrent/fused/graphs.h>
#include <cornu/backends/cuda/recurrent/fused/steps.h>

namespace cornu::internal::cuda::fused {
namespace {

constexpr std::int64_t aligned(std::int64_t elements) { return (elements + 63) / 64 * 64; }

/// One pass over the steps: the backward one if there are `gradients`.
template <class T>
class Pass {
 public:
  Pass(Context& context, const RecurrentCall& call, const RecurrentGradients* gradients)
      : context_(context),
        call_(call),
        gradients_(gradients),
        sizes_(CallSizes::of(call)),
        graphs_(context.state<LoopGraphs>()),
        space_(make_workspace()) {}

  void run(const Tapes& tapes) {
    const auto& directions = call_.directions;
    for_each(context_.stream(), weight_count(),
             LoadWeights<T>{
                 space_,
                 {directions[0].recurrent_kernel.as<T>(), directions[1].recurrent_kernel.as<T>()}});
    over_units(Begin<T>{space_, make_plan(tapes), is_backward()});
    switch (form_of(call_.spec)) {
      case Form::simple:
        return run_steps<SimpleCell>();
      case Form::lstm:
        return run_steps<LstmCell>();
      case Form::gru_after:
        return run_steps<GruAfterCell>();
      case Form::gru_before:
        return run_steps<GruBeforeCell>();
    }
  }

 private:
  bool is_backward() const { return gradients_ != nullptr; }
  std::int64_t weight_count() const { return sizes_.directions * sizes_.units * sizes_.columns(); }

  Workspace<T> make_workspace() const {
    const std::int64_t plan = aligned(sizeof(Plan<T>) / sizeof(T) + 1);
    const std::int64_t state = aligned(sizes_.states());
    const std::int64_t per_gate = aligned(sizes_.gates * sizes_.states());
    void* const memory = graphs_.workspace(
        context_, sizes_.bytes(plan + aligned(weight_count()) + 2 * per_gate + 3 * state));
    T* const weights = static_cast<T*>(memory) + plan;
    T* const operands = weights + aligned(weight_count());
    T* const h = operands + 2 * per_gate;
    return {sizes_.rows,
            sizes_.units,
            sizes_.gates,
            sizes_.directions,
            static_cast<Plan<T>*>(memory),
            weights,
            operands,
            operands + per_gate,
            h,
            h + state,
            h + 2 * state};
  }

  Lane<T> make_lane(int d, const Tape& tape) const {
    const RecurrentDirection& direction = call_.directions[d];
    Lane<T> lane{};
    lane.descends = direction.reverse != is_backward();
    if (tape.history.data() != nullptr)
      lane.history_count = tape.history_per_gate ? sizes_.gates : 1;
    lane.bias = direction.bias.as<T>();
    lane.dropout = direction.recurrent_dropout.as<T>();
    lane.gates = tape.gates.as<T>();
    lane.extras = tape.extras.as<T>();
    lane.history = tape.history.as<T>();
    const auto connect = [&](const View& outputs, const View& first_h, const View& first_c,
                             const View& last_h, const View& last_c) {
      lane.outputs = Outputs<T>::of(outputs);
      lane.first_h = first_h.as<T>();
      lane.first_c = first_c.as<T>();
      lane.last_h = last_h.as<T>();
      lane.last_c = last_c.as<T>();
    };
    if (is_backward()) {
      const RecurrentDirectionGradients& g = gradients_->directions[d];
      connect(g.output, g.final_h, g.final_c, g.initial_h, g.initial_c);
    } else {
      connect(direction.output, direction.initial_h, direction.initial_c, direction.final_h,
              direction.final_c);
    }
    return lane;
  }

  Plan<T> make_plan(const Tapes& tapes) const {
    const RecurrentSpec& spec = call_.spec;
    Plan<T> plan{{},
                 call_.mask.as<bool>(),
                 sizes_.steps,
                 0,
                 spec.activation,
                 spec.recurrent_activation,
                 spec.return_sequences,
                 spec.zero_output_for_mask};
    for (int d = 0; d < sizes_.directions; ++d) plan.lanes[d] = make_lane(d, tapes[d]);
    return plan;
  }

  template <class Cell>
  void run_steps() {
    const LoopGraphs::Key key = {static_cast<std::int64_t>(form_of(call_.spec)),
                                 sizeof(T),
                                 sizes_.rows,
                                 sizes_.units,
                                 sizes_.directions,
                                 is_backward(),
                                 context_.tf32_allowed()};
    graphs_.run(context_, key, sizes_.steps, [this](int count) {
      for (int ahead = 0; ahead < count; ++ahead) queue_step<Cell>(ahead);
      for_each(context_.stream(), 1, CountSteps<T>{space_.plan, count});
    });
    over_units(End<T>{space_, Cell::kJointGates, is_backward()});
  }

  template <class Cell>
  void queue_step(int ahead) const {
    constexpr bool kHasTwoProducts = Cell::kJointGates < Cell::kGates;
    if (is_backward()) {
      over_units(BackwardStep<T, Cell>{space_, ahead});
      if (kHasTwoProducts) {
        multiply(Cell::kJointGates, 1);
        over_units(ResetStep<T, true>{space_, ahead});
      }
      multiply(0, Cell::kJointGates);
    } else {
      multiply(0, Cell::kJointGates);
      if (kHasTwoProducts) {
        over_units(ResetStep<T, false>{space_, ahead});
        multiply(Cell::kJointGates, 1);
      }
      over_units(ForwardStep<T, Cell>{space_, ahead});
    }
  }

  /// The recurrent products of `count` gates, in every direction.
  void multiply(int first_gate, int count) const {
    const std::int64_t units = sizes_.units, state = sizes_.rows * units, matrix = units * units;
    const std::int64_t first = first_gate * sizes_.directions;
    gemm(context_, {.dtype = sizes_.dtype,
                    .m = sizes_.rows,
                    .n = units,
                    .k = units,
                    .a = {space_.operands + first * state, units, false, state},
                    .b = {space_.weights + first * matrix, units, is_backward(), matrix},
                    .out = {space_.products + first * state, units, state},
                    .batch = count * sizes_.directions});
  }

  template <class Functor>
  void over_units(const Functor& functor) const {
    for_each(context_.stream(), sizes_.states(), functor);
  }

  Context& context_;
  const RecurrentCall& call_;
  const RecurrentGradients* gradients_;
  CallSizes sizes_;
  LoopGraphs& graphs_;
  Workspace<T> space_;
};

void run_pass(Context& context, const RecurrentCall& call, const Tapes& tapes,
              const RecurrentGradients* gradients) {
  with_real(call.input.dtype,
            [&](auto real) { Pass<decltype(real)>(context, call, gradients).run(tapes); });
}

}  // namespace

void loop_forward(Context& context, const RecurrentCall& call, const Tapes& tapes) {
  run_pass(context, call, tapes, nullptr);
}

void loop_backward(Context& context, const RecurrentCall& call, const Tapes& tapes,
                   const RecurrentGradients& gradients) {
  run_pass(context, call, tapes, &gradients);
}

}  // namespace cornu::internal::cuda::fused
