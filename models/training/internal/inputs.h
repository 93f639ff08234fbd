#pragma once

#include <cstdint>
#include <string_view>

#include <cornu/models/model.h>

// What `fit`, `evaluate` and `predict` do with the arrays they are given.

namespace cornu::internal {

/// The size of the first axis, which all of `arrays` must agree on. `role` names them in errors.
std::int64_t count_samples(const Tensors& arrays, std::string_view role);
void check_positive(std::int64_t value, std::string_view option);

/// Samples `first` up to `last`, with their mask. A view.
Tensor slice_samples(const Tensor& array, std::int64_t first, std::int64_t last);
Tensors slice_samples(const Tensors& arrays, std::int64_t first, std::int64_t last);

/// Stand-ins, with no values, for a batch of `x` with that many samples.
Tensors placeholders_for(const Tensors& x, std::int64_t samples);

/// Builds a Sequential that is not built, and checks that every value of `x`, which has been
/// counted, will survive the cast that the model gives each batch.
void prepare_for(const Model& model, const Tensors& x, std::int64_t batch_size);

}  // namespace cornu::internal
