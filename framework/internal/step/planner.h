#pragma once

#include <vector>

#include <cornu/framework/internal/step/graph.h>
#include <cornu/framework/internal/step/program.h>

namespace cornu::internal::step {

/// Sorts the work of `graph` into stages, and gives every value a place. `tape` holds the column of
/// each saved value, by its number: a forward pass fills it, and a backward pass reads it.
Pass plan_pass(const Graph& graph, bool hoists_everything, std::vector<int>& tape);

}  // namespace cornu::internal::step
