#include <cornu/backends/cpu/step/engine.h>

#include <algorithm>
#include <utility>

#include <cornu/backends/cpu/recurrent/fused/sweep.h>
#include <cornu/backends/cpu/step/group_pass.h>

namespace cornu::internal::cpu {
namespace traced {
namespace {

using namespace fused;
using step::PassCall;

template <class T>
struct Tape final : SavedState {
  Schedule schedule;
  OwnedMatrix<T> values;
};

Reading reading_of(const PassCall& call) {
  return {call.mask, call.batch, call.steps, call.reverse};
}

template <class T>
void pack_matrices(Walk<T>& walk) {
  const step::Pass& pass = walk.call.pass;
  const auto pack = walk.is_backward ? pack_transposed_weights<T> : pack_weights<T>;
  walk.matrices.resize(walk.call.matrices.size());
  for (const step::Stage* stage : {&pass.before, &pass.loop, &pass.after}) {
    for (const step::Instruction& work : stage->instructions) {
      if (work.code != step::Code::product || walk.matrices[work.index]) continue;
      walk.matrices[work.index] = pack(walk.call.matrices[work.index], 1, best_kernels<T>());
    }
  }
}

/// In the order of the groups, so that the bits do not depend on which thread was first.
template <class T>
void add_up(const ScratchVector<MatrixSums<T>>& groups, std::size_t operand, const View& gradient) {
  constexpr std::int64_t kElementsPerThread = 1 << 16;
  const Matrix<T> out{gradient.as<T>(), gradient.shape[1]};
  const auto add = best_kernels<T>().add;
  parallel_for(gradient.shape[0], kElementsPerThread / out.pitch,
               [&](std::int64_t first, std::int64_t last) {
                 for (std::int64_t row = first; row < last; ++row) {
                   for (const MatrixSums<T>& sums : groups) {
                     if (sums[operand].data == nullptr) continue;
                     add(sums[operand].row(row), nullptr, out.pitch, out.row(row));
                   }
                 }
               });
}

template <class T>
void run_pass(const PassCall& call, const Tape<T>& tape, bool is_backward) {
  Walk<T> walk{call, tape.schedule, tape.values, is_backward};
  pack_matrices(walk);
  if (call.output.present()) {
    clear_masked_steps(reading_of(call), call.output.shape[2], Rows<T>(call.output));
  }
  ScratchVector<MatrixSums<T>> sums(tape.schedule.groups.size());
  parallel_tasks(std::ssize(sums), [&](std::int64_t group) {
    const FlushSubnormals flush;
    sums[group] = run_group(walk, tape.schedule.groups[group]);
  });
  for (std::size_t operand = 0; operand < call.matrix_gradients.size(); ++operand) {
    const View& gradient = call.matrix_gradients[operand];
    if (gradient.present()) add_up(sums, operand, gradient);
  }
}

template <class T>
std::unique_ptr<SavedState> run_forward(const PassCall& call) {
  const Reading reading = reading_of(call);
  const std::int64_t slots = call.keeps_tape ? reading.live_steps() : call.batch * call.steps;
  const std::int64_t threads = part_count(slots * call.pass.cost, kWorkPerThread);
  Tape<T> tape;
  tape.schedule = make_schedule(reading, std::min(threads, call.batch));
  if (call.pass.tape_width > 0) tape.values = OwnedMatrix<T>(slots, call.pass.tape_width);
  run_pass(call, tape, false);
  return call.keeps_tape ? std::make_unique<Tape<T>>(std::move(tape)) : nullptr;
}

class Engine final : public StepEngine {
 public:
  // A product of a few vectors' width leaves registers idle; a wider one gains nothing by joining.
  step::Tuning tuning() const override { return {.join_below = 32}; }

  std::unique_ptr<SavedState> forward(const PassCall& call) override {
    return call.rows.dtype == DType::float64 ? run_forward<double>(call) : run_forward<float>(call);
  }
  void backward(const PassCall& call, const SavedState& tape) override {
    if (call.rows.dtype == DType::float64) {
      return run_pass(call, dynamic_cast<const Tape<double>&>(tape), true);
    }
    run_pass(call, dynamic_cast<const Tape<float>&>(tape), true);
  }
};

}  // namespace
}  // namespace traced

StepEngine& step_engine() {
  static traced::Engine stateless;
  return stateless;
}

}  // namespace cornu::internal::cpu
