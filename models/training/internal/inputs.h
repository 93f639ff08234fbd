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

/// Turns batches of a user's arrays into what a model's inputs take.
class InputAdapter {
 public:
  /// Checks all of `x`, which has been counted. A Sequential that is not built is built for it.
  InputAdapter(const Model& model, const Tensors& x, std::int64_t batch_size);

  Tensors convert(Tensors batch) const;
  /// Stand-ins with no values for a converted batch of `x` with that many samples.
  Tensors placeholders(const Tensors& x, std::int64_t samples) const;

 private:
  Tensors inputs_;
  Device device_;
};

}  // namespace cornu::internal
