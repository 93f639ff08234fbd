#pragma once

#include <string>
#include <vector>

#include <cornu/models/saving/internal/layouts.h>

namespace cornu::internal {

struct OptimizerMatch {
  std::vector<StoredWeight> variables;
  /// Why the state does not fit, in which case there are no variables.
  std::string misfit;
};

/// Pairs stored `values` with the variables of the model's optimizer, which it builds if need be.
/// `saved_as` is the class or the name of the optimizer that they came from, or empty. Keras up
/// to 3.9 ordered a few of them otherwise; unless `is_early` says so, their shapes must tell.
OptimizerMatch match_optimizer_state(const Model& model, std::vector<Tensor> values,
                                     const std::string& saved_as, bool is_early);

}  // namespace cornu::internal
