#pragma once

#include <memory>
#include <optional>
#include <string>

#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cpu {

// Whole-sequence recurrent calls on the CPU, as `Backend` describes them.

/// Why such a call cannot run on `path`, or nothing if it can.
std::optional<std::string> declines_recurrent(Path path, const RecurrentSpec& spec, DType dtype,
                                              bool will_differentiate);

/// Runs the call on `call.path`. Returns state only if `call.will_differentiate`.
std::unique_ptr<SavedState> recurrent(const RecurrentCall& call);

/// The backward pass of the call that returned `saved`, which it uses up.
void recurrent_gradient(const RecurrentCall& call, SavedState& saved,
                        const RecurrentGradients& gradients);

}  // namespace cornu::internal::cpu
