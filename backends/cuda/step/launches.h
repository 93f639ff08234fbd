#pragma once

#include <vector>

#include <cornu/framework/internal/step/program.h>

namespace cornu::internal::cuda::traced {

/// One product for cuBLAS, or instructions for one launch of the interpreter.
using Launch = std::vector<step::Instruction>;

/// As few launches as do the work of `stage`. In the loop, products read kProductInput and write
/// kProductOutput. Elsewhere a product with an addend adds to its result, and an instruction that
/// writes the row area has a launch to itself.
std::vector<Launch> launches_for(const step::Stage& stage, bool is_loop);

}  // namespace cornu::internal::cuda::traced
