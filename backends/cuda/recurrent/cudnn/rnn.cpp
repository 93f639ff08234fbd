// Cuts a call into the runs that cuDNN can make: nearly always just one.

#include <cornu/backends/cuda/recurrent/cudnn/rnn.h>

#include <utility>
#include <vector>

#include <cornu/backends/cuda/primitives.h>
#include <cornu/backends/cuda/recurrent/cudnn/run.h>

namespace cornu::internal::cuda::cudnn {
namespace {

struct Saved final : SavedState {
  std::vector<Run> runs;
};

int run_count(const RecurrentCall& call) {
  return call.direction_count == 2 && call.directions[0].reverse == call.directions[1].reverse ? 2
                                                                                               : 1;
}

/// Whether that run starts with the call's second direction.
bool swaps(const RecurrentCall& call, int run) {
  return run_count(call) == 2 ? run == 1 : call.direction_count == 2 && call.directions[0].reverse;
}

RecurrentCall call_for(const RecurrentCall& call, int run) {
  RecurrentCall part = call;
  if (swaps(call, run)) std::swap(part.directions[0], part.directions[1]);
  part.direction_count /= run_count(call);
  return part;
}

}  // namespace

std::unique_ptr<SavedState> forward(Context& context, const RecurrentCall& call) {
  auto saved = std::make_unique<Saved>();
  for (int run = 0; run < run_count(call); ++run) {
    saved->runs.emplace_back(context, call_for(call, run));
  }
  return saved;
}

void backward(Context& context, const RecurrentCall& call, SavedState& saved,
              const RecurrentGradients& gradients) {
  std::vector<Run> runs = std::move(static_cast<Saved&>(saved).runs);
  const View& dx = gradients.input;
  const bool adds_up = runs.size() == 2 && dx.present();
  Buffer memory[2];
  View terms[2] = {dx, dx};
  for (int run = 0; run < run_count(call); ++run) {
    if (adds_up) {
      memory[run] = context.buffer(dx.shape.count() * size_of(dx.dtype));
      terms[run] = packed_view(memory[run].data(), dx.dtype, dx.shape);
    }
    RecurrentGradients part{terms[run], gradients.directions};
    if (swaps(call, run)) std::swap(part.directions[0], part.directions[1]);
    runs[run].backward(call_for(call, run), part);
  }
  if (adds_up) binary(context, Binary::add, terms[0], terms[1], dx);
}

}  // namespace cornu::internal::cuda::cudnn
