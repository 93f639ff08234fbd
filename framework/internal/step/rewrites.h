#pragma once

#include <vector>

#include <cornu/framework/internal/step/graph.h>
#include <cornu/framework/internal/step/program.h>

namespace cornu::internal::step {

// Each of these gives a graph that computes the same, but for rounding. Those that make new
// matrices add them to `operands`.

/// Cuts a product of a concatenation where its parts differ in depending on a state, so that the
/// others can leave the loop. Element-wise work between the two is done part by part.
Graph split_products(const Graph& graph, std::vector<Recipe>& operands);

/// Makes one product of those that read the same value and are narrower than `below`.
Graph join_products(const Graph& graph, int below, std::vector<Recipe>& operands);

/// Orders the terms of each sum so that those which need no state come first, and lets products
/// and multiplications do the adding. It is the last rewrite: the others know no addend.
Graph fuse_sums(const Graph& graph);

}  // namespace cornu::internal::step
