#pragma once

#include <vector>

#include <cornu/framework/internal/step/graph.h>

namespace cornu::internal::step {

/// The graph of a step of the backward pass. Its input is the gradient of what `forward` writes,
/// and its states are the gradients of the forward pass's. It writes the gradient of the input if
/// `of_input`, and sums those of the operands that `of_operands` marks. What it needs of the
/// forward pass is added to `forward` as `keep` sinks, whose numbers its `saved` nodes give.
Graph differentiate(Graph& forward, bool of_input, const std::vector<bool>& of_operands);

}  // namespace cornu::internal::step
