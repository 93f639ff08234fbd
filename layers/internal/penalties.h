#pragma once

#include <cornu/layers/layer.h>

namespace cornu::internal {

// The penalties of the calls on this thread are kept until its next outermost call.

void forget_penalties();
/// `penalty` is a scalar. A placeholder is left out.
void note_penalty(const Layer& layer, const Tensor& penalty);

/// While it lives, calls on this thread keep no penalty and run no activity regularizer.
class NoPenalties {
 public:
  NoPenalties();
  NoPenalties(const NoPenalties&) = delete;
  NoPenalties& operator=(const NoPenalties&) = delete;
  ~NoPenalties();

  static bool active();
};

}  // namespace cornu::internal
