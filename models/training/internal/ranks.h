#pragma once

// How the ranks of a distributed run keep one model between them. Where there is no distribution,
// each of these functions does nothing, or just what it is given.

#include <cstdint>

#include <cornu/framework/internal/distributed/job.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu::internal {

/// The job that a loop on this thread is to share its batches with. Null inside a step.
Job* working_job();

/// The result of `action`, which all the ranks run. If it throws on one, this throws on all.
template <class Action>
auto on_all_ranks(const Action& action) {
  Job* job = working_job();
  if (job == nullptr) return action();
  decltype(action()) result;
  job->together([&] { result = action(); });
  return result;
}

/// Refuses a model that cannot be distributed, builds it for batches of `x`, and gives it the
/// weights and the optimizer's state that it has on rank 0.
void agree_on_model(const Model& model, const Tensors& x, std::int64_t batch_size);
/// Refuses a penalty that would change with the number of ranks, if a trial on `x` shows one.
void check_penalties(const Model& model, const Tensors& x, std::int64_t batch_size);
/// Throws if the ranks' weights have drifted apart.
void check_weights_agree(const Model& model);
/// The strongest request on any rank, which becomes that of all.
StopRequest agreed_request(Compilation& compilation);

}  // namespace cornu::internal
