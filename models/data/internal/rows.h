#pragma once

// Picking, padding and joining the samples of tensors. Masks go along.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/models/data/dataset.h>

namespace cornu::internal {

using Positions = std::span<const std::int64_t>;

struct Padding {
  bool before = false;
  double value = 0.0;
  /// A batch of empty sequences gets a masked step, as recurrent layers need one.
  std::int64_t least_steps = 0;

  /// The same for targets and weights.
  Padding with_zeros() const { return {before, 0.0, least_steps}; }
};

/// True for "pre" and false for "post". `option` names it in the error for anything else.
bool means_pre(const std::string& side, std::string_view option);

/// A view of the samples from `first` up to `last`.
Batch slice_batch(const Batch& batch, std::int64_t first, std::int64_t last);
/// The samples at `positions`: a view if they are consecutive. No other sample is read.
Tensor pick_rows(const Tensor& array, Positions positions);
/// The sequences at `positions`, padded to the longest of them, with a mask.
Tensor pick_rows(const Ragged& sequences, Positions positions, const Padding& padding);
/// All the samples in one batch. Tensors that differ in axis 1 are padded, and given a mask.
Batch join_batches(const std::vector<Batch>& parts, const Padding& padding);

}  // namespace cornu::internal
