#pragma once

#include <memory>
#include <optional>
#include <string>

#include <cornu/backends/cuda/context.h>

namespace cornu::internal::cuda {

// The methods of `Backend`, which says what each means. They queue work and return.

// These take no memory from the pool, so they can be captured.

void copy(Context& context, const View& x, const View& out);
void fill(Context& context, Scalar value, const View& out);
void iota(Context& context, Scalar start, Scalar step, const View& out);
void unary(Context& context, Unary kind, const View& x, const View& out);
void binary(Context& context, Binary kind, const View& a, const View& b, const View& out);
void compare(Context& context, Comparison kind, const View& a, const View& b, const View& out);
void select(Context& context, const View& condition, const View& a, const View& b, const View& out);
void random(Context& context, Distribution kind, RandomKey key, const View& out);
void dropout(Context& context, const View& x, double rate, RandomKey key, const View& out);
void sgd_step(Context& context, const SgdStep& step);
void rmsprop_step(Context& context, const RmspropStep& step);
void adam_step(Context& context, const AdamStep& step);

// These may take scratch memory, or start a library.

void reduce(Context& context, Reduction kind, const View& x, const View& out);
void cumulative_sum(Context& context, const View& x, const View& out);
void gather(Context& context, const View& x, const View& indices, bool from_end, const View& out);
void scatter_add(Context& context, const View& x, const View& indices, const View& out);
void top_k(Context& context, const View& x, const View& positions);
void matmul(Context& context, const View& a, const View& b, const View& bias, const View& out);
void softmax(Context& context, const View& x, bool logarithm, const View& out);
void softmax_loss(Context& context, const View& logits, const View& labels, const View& loss);
void softmax_loss_gradient(Context& context, const View& logits, const View& labels,
                           const View& loss_gradient, const View& out);
std::optional<std::string> declines_library_dropout(DType dtype);
std::unique_ptr<SavedState> library_dropout(Context& context, const View& x, double rate,
                                            const View& out);
void library_dropout_gradient(Context& context, const SavedState& mask, const View& x,
                              const View& out);

/// A contiguous view of `data`.
inline View packed_view(void* data, DType dtype, const Shape& shape) {
  return {data, dtype, shape, row_major(shape)};
}

}  // namespace cornu::internal::cuda
