#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

#include <cornu/models/model.h>

// What `fit`, `evaluate` and `predict` do with the arrays they are given.

namespace cornu::internal {

/// The size of the first axis, which all of `arrays` must agree on. `role` names them in errors.
std::int64_t count_samples(const Tensors& arrays, std::string_view role);
void check_positive(std::int64_t value, std::string_view option);

/// What a user gave, once its counts are checked and a lone undefined tensor is taken for none.
/// `prefix` comes before "x", "y" and "sample_weight" in errors.
Batch checked_batch(Batch batch, std::string_view prefix = "");

/// Applies `change` to each defined tensor, and to its mask. The names stay.
Tensors map_samples(Tensors arrays, const std::function<Tensor(const Tensor&)>& change);
Batch map_samples(const Batch& batch, const std::function<Tensor(const Tensor&)>& change);
/// Samples `first` up to `last`, with their mask. A view.
Tensors slice_samples(const Tensors& arrays, std::int64_t first, std::int64_t last);
Batch slice_samples(const Batch& batch, std::int64_t first, std::int64_t last);

/// Stand-ins, with no values, for a batch of `x` with that many samples.
Tensors placeholders_for(const Tensors& x, std::int64_t samples);

/// Builds a model that is not built, for batches of `x` of at most `batch_size` samples.
void build_for(const Model& model, const Tensors& x, std::int64_t batch_size = INT64_MAX);
/// The symbolic input that `x[index]` goes to. Undefined if the model has none such.
Tensor declared_input(const Model& model, const Tensors& x, std::size_t index);
/// Checks that every value of `x` will survive the cast that the model gives each batch.
void check_values_fit(const Model& model, const Tensors& x);

}  // namespace cornu::internal
