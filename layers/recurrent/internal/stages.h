#pragma once

// An RNN over StackedRNNCells runs cell after cell over the whole sequence, each in a hidden RNN of
// its own, a stage. That gives the numbers of stepping through all the cells at once, since a
// masked step is masked for every cell.

#include <vector>

#include <cornu/layers/recurrent/internal/sequence_run.h>

namespace cornu::internal {

/// Makes the stages of `layer` anew, if it is to have any, from its options.
void make_stages(const RNN& layer);

/// The layers that choose a path for `layer` and count its batches: its stages, or else itself.
std::vector<const RNN*> stages_of(const RNN& layer);

/// `run_sequence`, for one direction that has stages.
SequenceResult run_stages(const Layer& owner, const Direction& direction, const Tensor& x);

}  // namespace cornu::internal
