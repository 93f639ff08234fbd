#pragma once

#include <memory>
#include <optional>
#include <string>

#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cpu::onednn {

// The onednn path, for calls with no mask, no recurrent dropout and at most one input dropout mask.

/// Why oneDNN cannot run such a call, or cannot be trusted to.
std::optional<std::string> declines_rnn(const RecurrentSpec& spec, DType dtype,
                                        bool will_differentiate);

std::unique_ptr<SavedState> rnn(const RecurrentCall& call);
void rnn_gradient(const RecurrentCall& call, SavedState& saved,
                  const RecurrentGradients& gradients);

}  // namespace cornu::internal::cpu::onednn
