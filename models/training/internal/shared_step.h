#pragma once

// One step on a batch that the ranks share. With no distribution, each of these is the plain call.

#include <cornu/models/model.h>

namespace cornu::internal {

/// `train_step` or `test_step`.
using Step = void (Model::*)(const Batch&) const;

/// Every rank is given the whole `batch`, and takes its own rows through `step`. Afterwards the
/// totals behind the logs are those of all the ranks, so reading them involves no other.
void run_step(const Model& model, Step step, const Batch& batch);

// Where samples may bear on each other, as in any loss or metric of the user's, these two gather
// the rows of all the ranks.

Tensor loss_of_batch(const Loss& loss, const Tensor& y_true, const Tensor& y_pred,
                     const Tensor& sample_weight);
void count_batch(const Metric& metric, const Tensor& y_true, const Tensor& y_pred,
                 const Tensor& sample_weight);

}  // namespace cornu::internal
