#include <cornu/backends/cpu/recurrent/fused/fused.h>

#include <utility>

#include <cornu/backends/cpu/recurrent/fused/passes.h>

namespace cornu::internal::cpu::fused {
namespace {

template <class T>
struct SavedSweeps final : SavedState {
  explicit SavedSweeps(Sweeps<T> kept) : sweeps(std::move(kept)) {}

  Sweeps<T> sweeps;
};

template <class T>
std::unique_ptr<SavedState> forward_as(const RecurrentCall& call) {
  if (run_as_single_row<T>(call)) return nullptr;
  Sweeps<T> sweeps = run_forward<T>(call);
  if (!call.will_differentiate) return nullptr;
  return std::make_unique<SavedSweeps<T>>(std::move(sweeps));
}

template <class T>
void backward_as(const RecurrentCall& call, SavedState& saved,
                 const RecurrentGradients& gradients) {
  const Sweeps<T> sweeps = std::move(dynamic_cast<SavedSweeps<T>&>(saved).sweeps);
  run_backward(call, sweeps, gradients);
  write_input_gradient(call, sweeps, gradients);
  write_weight_gradients(call, sweeps, gradients);
}

}  // namespace

std::unique_ptr<SavedState> forward(const RecurrentCall& call) {
  return call.input.dtype == DType::float64 ? forward_as<double>(call) : forward_as<float>(call);
}

void backward(const RecurrentCall& call, SavedState& saved, const RecurrentGradients& gradients) {
  if (call.input.dtype == DType::float64) return backward_as<double>(call, saved, gradients);
  backward_as<float>(call, saved, gradients);
}

}  // namespace cornu::internal::cpu::fused
