#pragma once

#include <cornu/backends/cpu/recurrent/fused/sweep.h>

namespace cornu::internal::cpu::fused {

// The passes of the fused loop, in the order they run, for float and double.

/// Runs inference on one row with no mask, at the least fixed cost. False if the call is another
/// kind, or is worth several threads.
template <class T>
bool run_as_single_row(const RecurrentCall& call);

/// Writes the outputs and final states.
template <class T>
Sweeps<T> run_forward(const RecurrentCall& call);

/// Goes back through the steps. Writes the gradients of the initial states, and leaves those of the
/// gates' inputs in the records.
template <class T>
void run_backward(const RecurrentCall& call, const Sweeps<T>& sweeps,
                  const RecurrentGradients& gradients);

/// Writes the gradient of the input, if it is wanted.
template <class T>
void write_input_gradient(const RecurrentCall& call, const Sweeps<T>& sweeps,
                          const RecurrentGradients& gradients);

/// Writes those gradients of kernels and biases that are wanted.
template <class T>
void write_weight_gradients(const RecurrentCall& call, const Sweeps<T>& sweeps,
                            const RecurrentGradients& gradients);

}  // namespace cornu::internal::cpu::fused
