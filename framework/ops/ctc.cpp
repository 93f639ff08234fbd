#include <cornu/framework/ops/ctc.h>

#include <limits>
#include <string_view>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/indices.h>
#include <cornu/framework/internal/masked_ctc.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops.h>

namespace cornu {

using namespace internal;

namespace {

/// The log of no chance. It is finite, so that sums of it keep finite gradients.
constexpr double kImpossible = -1e30;

void check_scores(std::string_view op, const Tensor& scores, std::int64_t blank) {
  if (scores.rank() != 3) {
    fail<ShapeError>("{} needs scores of shape (batch, steps, classes), but got {}.", op,
                     scores.shape());
  }
  if (blank < 0 || blank >= scores.shape().back()) {
    fail("{} needs a mask_index from 0 to {}, but it is {}.", op, scores.shape().back() - 1, blank);
  }
}

Tensor positions_beside(const Tensor& x, std::int64_t count) {
  const BackendScope scope(backend_of(x));
  return arange(count);
}

/// Marks the first `lengths` places in each row of `shape`, which begins (batch, places).
Tensor within(std::string_view name, const Tensor& lengths, const Shape& shape) {
  if (lengths.shape() != Shape{shape[0]} && lengths.shape() != Shape{shape[0], 1}) {
    fail<ShapeError>("{} must hold a length for each row of {}, but has shape {}.", name, shape,
                     lengths.shape());
  }
  const Tensor column = reshape(as_indices(lengths), {shape[0], 1});
  if (!is_placeholder(column)) {
    for (const std::int64_t length : column.to_vector<std::int64_t>()) {
      if (length < 0 || length > shape[1]) {
        fail("{} must be from 0 to {}, but one is {}.", name, shape[1], length);
      }
    }
  }
  return positions_beside(column, shape[1]) < column;
}

/// The states that an alignment passes through: a blank before, between and after the labels.
Tensor with_blanks(const Tensor& labels, std::int64_t blank) {
  const Tensor pairs = stack({full_like(labels, blank), labels}, -1);
  return pad(reshape(pairs, labels.shape().with(1, 2 * labels.shape()[1])), {{0, 0}, {0, 1}},
             {.constant_values = blank});
}

/// (steps, states, batch). In float64, as a long sequence's sum leaves float32 too few digits.
Tensor log_chances(const Tensor& logits, const Tensor& states) {
  try {
    const Tensor picked = take_along_axis_from_zero(log_softmax(logits), expand_dims(states, 1), 2);
    return maximum(cast(transpose(picked, {1, 2, 0}), DType::float64), kImpossible);
  } catch (Error& error) {
    error.add_context(text("ctc_loss takes labels from 0 to {}", logits.shape().back() - 1));
    throw;
  }
}

/// The log chance of being in each state (states, batch) after the last step.
Tensor walk(const Tensor& chances, const Tensor& states, const Tensor& kept) {
  const Device device = chances.device();
  const std::int64_t count = states.shape()[1];
  const Slice two_back{0, count};
  const Slice one_back{1, count + 1};
  const Tensor column = transpose(states);
  // A blank may be jumped, unless it parts a label from its repeat.
  const Tensor repeats = column == pad(column, {{2, 0}, {0, 0}}, {.constant_values = -1})[two_back];
  const Tensor jump = (cast(repeats, DType::float64) * kImpossible).to(device);
  const Tensor later = expand_dims(positions_beside(chances, count), 1) > 0;
  Tensor reached = broadcast_to(cast(later, DType::float64) * kImpossible, column.shape());

  const Tensors steps = unstack(chances);
  const Tensors counted = kept.defined() ? unstack(kept.to(device), 1) : Tensors();
  for (std::size_t step = 0; step < steps.size(); ++step) {
    const Tensor shifted = pad(reached, {{2, 0}, {0, 0}}, {.constant_values = kImpossible});
    const Tensor next =
        logsumexp(stack({reached, shifted[one_back], shifted[two_back] + jump}), 0) + steps[step];
    reached = kept.defined() ? where(counted[step], next, reached) : next;
  }
  return reached;
}

}  // namespace

Tensor internal::masked_ctc_loss(const Tensor& target, const Tensor& output,
                                 const Tensor& target_length, const Tensor& kept,
                                 std::int64_t blank) {
  check_scores("ctc_loss", output, blank);
  if (target.rank() != 2 || target.shape()[0] != output.shape()[0]) {
    fail<ShapeError>("ctc_loss needs a target of shape ({}, labels), but got {}.",
                     output.shape()[0], target.shape());
  }
  const Tensor is_label = within("target_length", target_length, target.shape());
  const Tensor states = with_blanks(where(is_label, as_indices(target), blank), blank);
  Tensor logits = widened(output);
  if (kept.defined()) logits = where(expand_dims(kept, -1), logits, 0);
  const Tensor reached = walk(log_chances(logits, states), states, kept);

  // An alignment ends on the last label, or on the blank after it.
  const Tensor last = 2 * sum(is_label, 1);
  const Tensor state = expand_dims(positions_beside(last, states.shape()[1]), 1);
  const Tensor ends = (state == last) | (state == last - 1);
  const Tensor total = logsumexp(where(ends, reached, kImpossible), 0);
  const Tensor loss =
      where(total < kImpossible / 2, std::numeric_limits<double>::infinity(), -total);
  return cast(loss, logits.dtype());
}

Tensor ctc_loss(const Tensor& target, const Tensor& output, const Tensor& target_length,
                const Tensor& output_length, std::int64_t mask_index) {
  if (any_symbolic({target, output, target_length, output_length})) {
    return graph_node("CTCLoss", {target, output, target_length, output_length},
                      {{"mask_index", mask_index}});
  }
  check_scores("ctc_loss", output, mask_index);
  const Tensor kept = within("output_length", output_length, output.shape());
  return masked_ctc_loss(target, output, target_length, kept, mask_index);
}

Tensors ctc_decode(const Tensor& inputs, const Tensor& sequence_lengths,
                   const CtcDecodeOptions& options) {
  if (options.strategy != "greedy") {
    fail<UnsupportedError>("ctc_decode has only the strategy \"greedy\", but got \"{}\".",
                           options.strategy);
  }
  if (any_symbolic(inputs, sequence_lengths)) {
    return graph_nodes("CTCDecode", {inputs, sequence_lengths},
                       {{"strategy", options.strategy},
                        {"merge_repeated", options.merge_repeated},
                        {"mask_index", options.mask_index}});
  }
  check_scores("ctc_decode", inputs, options.mask_index);
  const std::int64_t steps = inputs.shape()[1];
  const Tensor counted = within("sequence_lengths", sequence_lengths, inputs.shape());
  const Tensor best = argmax(inputs, -1);
  Tensor kept = counted & (best != options.mask_index);
  if (options.merge_repeated) {
    kept = kept &
           (best != pad(best, {{0, 0}, {1, 0}}, {.constant_values = -1})[{kAll, Slice{0, steps}}]);
  }
  // Sorting by this key moves the kept steps to the front, in their order.
  const Tensor key = where(kept, steps - positions_beside(best, steps), 0);
  const Tensor order = top_k(cast(key, DType::float64), steps)[1];
  Tensors result = {expand_dims(take_along_axis(where(kept, best, -1), order, 1), 0),
                    -sum(where(counted, max(widened(inputs), -1), 0), 1, true)};
  result.set_description("ctc_decode returns labels, scores");
  return result;
}

}  // namespace cornu
