#pragma once

#include <cstdint>
#include <string>

#include <cornu/framework/tensors.h>

namespace cornu {

/// Connectionist temporal classification, for labels whose alignment is not known. For each row,
/// minus the log of the probability that the first `output_length` steps of the logits `output`
/// (batch, steps, classes) spell the first `target_length` labels of `target` (batch, labels).
/// `mask_index` is the blank class. A row with too few steps for its labels gives infinity, and no
/// gradient.
Tensor ctc_loss(const Tensor& target, const Tensor& output, const Tensor& target_length,
                const Tensor& output_length, std::int64_t mask_index = 0);

/// The options of `ctc_decode`.
struct CtcDecodeOptions {
  /// Only "greedy": the likeliest class of each step.
  std::string strategy = "greedy";
  bool merge_repeated = true;
  /// The blank class.
  std::int64_t mask_index = 0;
};

/// Returns the labels (1, batch, steps), padded with -1, and minus the sum of the chosen `inputs`
/// (batch, 1).
Tensors ctc_decode(const Tensor& inputs, const Tensor& sequence_lengths,
                   const CtcDecodeOptions& options = {});

}  // namespace cornu
