#pragma once

#include <cornu/framework/internal/optimizer_steps.h>

namespace cornu::internal::cpu {

// One pass over the weight each, with subnormals flushed: the state of an unused row decays
// through them.

void sgd_step(const SgdStep& step);
void rmsprop_step(const RmspropStep& step);
void adam_step(const AdamStep& step);

}  // namespace cornu::internal::cpu
