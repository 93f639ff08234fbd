// Uses all of framework/ops/ as version 0.1 published it.

#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <type_traits>
#include <vector>

#include <cornu/cornu.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/ops/activations.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/framework/ops/composite_activations.h>
#include <cornu/framework/ops/convolution.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/crossentropy.h>
#include <cornu/framework/ops/ctc.h>
#include <cornu/framework/ops/einsum.h>
#include <cornu/framework/ops/indexing.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/math.h>
#include <cornu/framework/ops/matmul.h>
#include <cornu/framework/ops/operand.h>
#include <cornu/framework/ops/pooling.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/framework/ops/shaping.h>

using namespace cornu;

namespace {

/// Compiles only if every value is a T.
template <class T, class... Values>
void give(const Values&... /*values*/) {
  static_assert((std::is_same_v<T, Values> && ...));
}

void use_creation(const Tensor& x) {
  constexpr DType kWide = DType::float64;
  give<Tensor>(zeros({2}), zeros({2}, kWide), ones({2}), ones({2}, kWide), full({2}, 3),
               full({2}, 0.5, kWide));
  give<Tensor>(zeros_like(x), zeros_like(x, kWide), ones_like(x), ones_like(x, kWide),
               full_like(x, 3), full_like(x, 0.5, kWide));
  give<Tensor>(arange(3), arange(1, 3), arange(0, 1, 0.5), arange(0, 4, 2, kWide));
  give<Tensor>(linspace(0, 1), linspace(0, 1, 3), linspace(0, 1, 3, kWide));
  give<Tensor>(eye(2), eye(2, 3), eye(2, std::nullopt, 1), eye(2, 3, -1, kWide));
  give<Tensor>(cast(x, kWide), copy(x));
}

void use_arithmetic(const Tensor& x) {
  const Operand tensor = x, number = 2;
  give<bool>(number.is_number());
  give<Scalar>(number.number());
  give<Tensor>(tensor.tensor(), add(tensor, number), subtract(1, x), multiply(x, x), divide(x, 2.0),
               divide_no_nan(x, 0), floor_divide(x, 2), mod(x, 2), power(x, 2), maximum(x, 0),
               minimum(x, x), clip(x, 0, x), negative(x));
  give<Tensor>(x + 1, 1 - x, x * x, x / 2.0F, x % 2, -x);
  Tensor y = x;
  give<Tensor>(y += 1);
  give<Tensor>(y -= x);
  give<Tensor>(y *= 2);
  give<Tensor>(y /= 0.5);
  give<Tensor>(matmul(x, transpose(x)), einsum("ij,kj->ik", {x, x}), einsum("ij->j", x));
}

void use_math(const Tensor& x) {
  give<Tensor>(abs(x), sign(x), square(x), round(x), floor(x), ceil(x), reciprocal(x), sqrt(x),
               rsqrt(x), exp(x), expm1(x), log(x), log1p(x), sin(x), cos(x), tanh(x), erf(x));
  // The C library's functions of these names stay in reach.
  give<int>(abs(-1));
  give<double>(round(0.5), floor(0.5), ceil(0.5), sqrt(2.0), exp(1.0), expm1(1.0), log(2.0),
               log1p(1.0), sin(1.0), cos(1.0), tanh(1.0), erf(1.0));
}

void use_logic(const Tensor& x) {
  give<Tensor>(equal(x, 1), not_equal(x, 1), less(x, 1), less_equal(1, x), greater(x, x),
               greater_equal(x, 1), isnan(x), isinf(x), isfinite(x));
  give<Tensor>(x == 1, x != 1, (x < 1), 1 <= x, (x > 0.5), x >= 1);
  const Tensor a = x > 1, b = x < 3;
  give<Tensor>(logical_and(a, b), logical_or(a, b), logical_xor(a, b), logical_not(a), a & b, a | b,
               a ^ b, ~a, where(a, x, 0));
}

void use_reductions(const Tensor& x) {
  give<Tensor>(sum(x), sum(x, -1), sum(x, {0, 1}, true));
  give<Tensor>(prod(x), prod(x, -1), prod(x, {0, 1}, true));
  give<Tensor>(mean(x), mean(x, -1), mean(x, {0, 1}, true));
  give<Tensor>(max(x), max(x, -1), max(x, {0, 1}, true));
  give<Tensor>(min(x), min(x, -1), min(x, {0, 1}, true));
  give<Tensor>(var(x), var(x, -1), var(x, {0, 1}, true));
  give<Tensor>(stddev(x), stddev(x, -1), stddev(x, {0, 1}, true));
  give<Tensor>(logsumexp(x), logsumexp(x, -1), logsumexp(x, {0, 1}, true));
  give<Tensor>(any(x), any(x, -1), any(x, {0, 1}, true));
  give<Tensor>(all(x), all(x, -1), all(x, {0, 1}, true));
  give<Tensor>(argmax(x), argmax(x, 1), argmax(x, std::nullopt, true));
  give<Tensor>(argmin(x), argmin(x, 1), argmin(x, std::nullopt, true));
  give<Tensor>(cumsum(x), cumsum(x, 1));
  give<Tensors>(top_k(x, 2));
}

void use_shaping(const Tensor& x) {
  give<Tensor>(reshape(x, {-1}), transpose(x), transpose(x, {1, 0}), swapaxes(x, 0, 1),
               moveaxis(x, 0, -1), squeeze(x), squeeze(expand_dims(x, 0), 0),
               broadcast_to(x, {3, 2, 4}), flip(x), flip(x, 1));
  const std::vector<std::int64_t> cuts = {1};
  give<Tensors>(split(x, 2), split(x, 2, 1), split(x, cuts), split(x, cuts, 1), split(x, {1}),
                split(x, {1, 3}, 1), unstack(x), unstack(x, 1));
  give<Tensor>(concatenate({x, x}), concatenate({x, x}, 1), stack({x, x}), stack({x, x}, -1),
               tile(x, {1, 2}), repeat(x, 2), repeat(x, 2, 0));
  const PadOptions padding{.mode = "constant", .constant_values = 0.5};
  give<Tensor>(pad(x, {{0, 0}, {1, 2}}), pad(x, {{0, 0}, {1, 2}}, padding),
               pad(x, {{0, 0}, {1, 2}}, {.mode = "reflect"}));
}

void use_indexing(const Tensor& x) {
  const std::vector<Index> subscript = {kAll, 0};
  const Tensor ids({1, 0}), columns({1, 0}, {2, 1});
  give<Tensor>(get_item(x, subscript), slice(x, {0, 1}, {-1, 2}),
               slice_update(x, {0, 1}, ones({1, 2})));
  give<Tensor>(take(x, ids), take(x, ids, 1), take_along_axis(x, ids),
               take_along_axis(x, columns, 1));
  give<Tensor>(one_hot(ids, 3), one_hot(ids, 3, 0), one_hot(ids, 3, -1, DType::int32));
}

void use_activations(const Tensor& x) {
  give<Tensor>(relu(x), relu6(x), selu(x), sigmoid(x), log_sigmoid(x), hard_sigmoid(x),
               hard_silu(x), hard_tanh(x), softplus(x), softsign(x), silu(x), tanh_shrink(x),
               sparse_plus(x), sparse_sigmoid(x));
  give<Tensor>(leaky_relu(x), elu(x), gelu(x), softmax(x), log_softmax(x), celu(x), glu(x),
               hard_shrink(x), soft_shrink(x), sparsemax(x), squareplus(x));
  give<Tensor>(leaky_relu(x, 0.1), elu(x, 0.5), gelu(x, false), softmax(x, 0), log_softmax(x, 0),
               celu(x, 0.5), glu(x, 0), hard_shrink(x, 1), soft_shrink(x, 1), sparsemax(x, 0),
               squareplus(x, 2), threshold(x, 1, 0));
  silu_inplace(x.clone());
}

void use_windows() {
  const Tensor x = ones({1, 4, 2}), kernel = ones({2, 2, 2}), pointwise = ones({1, 4, 3});
  const ConvOpOptions options{
      .strides = 2, .padding = "same", .data_format = "channels_last", .dilation_rate = {1}};
  give<Tensor>(conv(x, kernel), conv(x, kernel, options), depthwise_conv(x, kernel),
               depthwise_conv(x, kernel, options), separable_conv(x, kernel, pointwise),
               separable_conv(x, kernel, pointwise, options));
  const ConvTransposeOpOptions transposed{.strides = 2,
                                          .padding = "valid",
                                          .output_padding = 1,
                                          .data_format = "channels_last",
                                          .dilation_rate = 1};
  give<Tensor>(conv_transpose(x, kernel), conv_transpose(x, kernel, transposed));
  const PoolOpOptions pool{.strides = 1, .padding = "same", .data_format = "channels_first"};
  give<Tensor>(max_pool(x, 2), max_pool(x, 2, pool), average_pool(x, 2), average_pool(x, 2, pool));
  give<Tensor>(adaptive_max_pool(x, 2), adaptive_max_pool(x, 1, "channels_first"),
               adaptive_average_pool(x, 2), adaptive_average_pool(x, 1, "channels_first"));
}

void use_losses(const Tensor& x) {
  const Tensor ids({1, 0}), target = one_hot(ids, 4), chances = softmax(x);
  give<Tensor>(binary_crossentropy(target, sigmoid(x)), binary_crossentropy(target, x, true));
  give<Tensor>(categorical_crossentropy(target, chances), categorical_crossentropy(target, x, true),
               categorical_crossentropy(target, x, true, 1));
  give<Tensor>(sparse_categorical_crossentropy(ids, chances),
               sparse_categorical_crossentropy(ids, x, true),
               sparse_categorical_crossentropy(ids, x, true, 1));

  const Tensor logits = expand_dims(x, 0), labels({1}, {1, 1});
  const Tensor label_count = full({1}, 1, DType::int32), step_count = full({1}, 2, DType::int32);
  give<Tensor>(ctc_loss(labels, logits, label_count, step_count),
               ctc_loss(labels, logits, label_count, step_count, 3));
  const CtcDecodeOptions options{.strategy = "greedy", .merge_repeated = false, .mask_index = 3};
  give<Tensors>(ctc_decode(logits, step_count), ctc_decode(logits, step_count, options));
}

}  // namespace

void use_framework_ops() {
  const Tensor x({{1.F, 2.F, 3.F, 4.F}, {5.F, 6.F, 7.F, 8.F}});
  use_creation(x);
  use_arithmetic(x);
  use_math(x);
  use_logic(x);
  use_reductions(x);
  use_shaping(x);
  use_indexing(x);
  use_activations(x);
  use_windows();
  use_losses(x);
}
