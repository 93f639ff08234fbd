// The operations of keras.ops.nn that are more than an activation of each element.

#include <cmath>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/ops/composite_activations.h>
#include <cornu/framework/ops/ctc.h>
#include <cornu/layers/attention/internal/head_layout.h>
#include <cornu/layers/operations/internal/operation_table.h>

namespace cornu::internal {

namespace {

using Call = const OperationCall&;
using T = const Tensor&;

constexpr double kEpsilon = 1e-7;

Axes axes_or_last(Call c) { return c.has("axis") ? c.axes() : Axes(-1); }

Tensor vector_norm(T x, double order, const Axes& axes, bool keepdims) {
  if (order == 2) return sqrt(sum(square(x), axes, keepdims));
  if (std::isinf(order))
    return order > 0 ? max(abs(x), axes, keepdims) : min(abs(x), axes, keepdims);
  if (order == 0) return cast(sum(x != 0, axes, keepdims), x.dtype());
  return power(sum(power(abs(x), order), axes, keepdims), 1 / order);
}

Tensors norm(Call c) {
  const Tensor x = as_floating(c.x());
  const bool euclidean = !c.has("ord") || c.value("ord") == Config("fro");
  if (!euclidean && c.axes().resolve(x.shape()).rank() != 1)
    fail<UnsupportedError>("of matrix norms cornu has only \"fro\", but ord is {}.",
                           c.value("ord"));
  return vector_norm(x, euclidean ? 2 : c.real("ord"), c.axes(), c.flag("keepdims"));
}

Tensors normalize(Call c) {
  const Tensor x = c.x();
  const double order = c.real("order", 2), epsilon = c.real("epsilon", kEpsilon);
  if (order == 2)
    return x * rsqrt(maximum(sum(square(x), axes_or_last(c), true), epsilon * epsilon));
  return x / maximum(vector_norm(x, order, axes_or_last(c), true), epsilon);
}

/// `values`, which has the sizes of `x` along `axes`, ready to be broadcast to `x`.
Tensor spread(T values, T x, const Axes& axes) {
  if (values.rank() == x.rank() || values.rank() == 0) return values;
  Shape shape(std::vector<int>(x.rank(), 1));
  for (const std::int64_t axis : axes.resolve(x.shape()))
    shape[static_cast<int>(axis)] = x.shape()[static_cast<int>(axis)];
  return reshape(values, shape);
}

Tensor scaled(Tensor y, T scale, T offset, const Axes& axes) {
  if (scale.defined()) y = y * spread(scale, y, axes);
  return offset.defined() ? y + spread(offset, y, axes) : y;
}

Tensors layer_norm(Call c) {
  const Tensor x = widened(c.x());
  const Axes axes = axes_or_last(c);
  const bool centers = !c.flag("rms_scaling");
  const Tensor y = (centers ? x - mean(x, axes, true) : x) *
                   rsqrt(var(x, axes, true) + c.real("epsilon", kEpsilon));
  const Tensor offset = centers ? c.optional_tensor(2) : Tensor();
  return cast(scaled(y, c.optional_tensor(1), offset, axes), c.x().dtype());
}

Tensors rms_norm(Call c) {
  const Tensor x = widened(c.x()), scale = c.optional_tensor(1);
  const Tensor y = x * rsqrt(mean(square(x), axes_or_last(c), true) + c.real("epsilon", kEpsilon));
  return cast(scale.defined() ? y * scale : y, c.x().dtype());
}

Tensors batch_norm(Call c) {
  const Tensor x = c.x();
  const Axes axes = axes_or_last(c);
  const Tensor y = (x - spread(c.tensor(1), x, axes)) *
                   rsqrt(spread(c.tensor(2), x, axes) + c.real("epsilon", 1e-3));
  return scaled(y, c.optional_tensor(4), c.optional_tensor(3), axes);
}

Tensors moments(Call c) {
  return {mean(c.x(), c.axes("axes"), c.flag("keepdims")),
          var(c.x(), c.axes("axes"), c.flag("keepdims"))};
}

Tensor hot(Call c) {
  c.refuse("sparse");
  return one_hot(c.x(), c.integer("num_classes"), c.axis(-1), c.dtype().value_or(DType::float32));
}

template <bool logarithm>
Tensors softmax_over(Call c) {
  // Keras writes a null axis for all of them together.
  const Shape axes = c.axes().resolve(c.x().shape());
  if (axes.rank() == 1) {
    const auto axis = static_cast<int>(axes.front());
    return logarithm ? log_softmax(c.x(), axis) : softmax(c.x(), axis);
  }
  const Tensor x = as_floating(c.x()), logs = widened(x) - logsumexp(widened(x), axes, true);
  return cast(logarithm ? logs : exp(logs), x.dtype());
}

Tensors attention(Call c) {
  c.refuse("attn_logits_soft_cap");
  const Tensor query = as_floating(c.x()), key = c.tensor(1), value = c.tensor(2);
  if (query.rank() != 4 || key.rank() != 4 || value.rank() != 4 || key.shape()[2] == 0 ||
      query.shape()[2] % key.shape()[2] != 0 || key.shape().sub(1, 3) != value.shape().sub(1, 3)) {
    fail<ShapeError>(
        "it needs inputs of shape (batch, steps, heads, size), with a key for each value and a "
        "multiple of their heads in the query, but got {}, {} and {}.",
        query.shape(), key.shape(), value.shape());
  }
  const HeadLayout layout(3, {1});
  Tensor scores = widened(layout.scores(query, key)) *
                  c.real("scale", 1 / std::sqrt(static_cast<double>(query.shape().back())));
  if (const Tensor bias = c.optional_tensor(3); bias.defined()) scores = scores + bias;
  Tensor allowed = c.optional_tensor(4);
  if (allowed.defined()) allowed = cast(allowed, DType::bool_);
  if (c.flag("is_causal"))
    allowed = both_masks(allowed, position_offsets(query, scores.shape()) >= 0);
  // Finite, so that a query with no key averages the values, as it does in Keras.
  constexpr double kMaskedScore = -2e38;
  if (allowed.defined()) scores = where(allowed, scores, kMaskedScore);
  return layout.combine(cast(softmax(scores), query.dtype()), value);
}

template <Tensor (*function)(T, T, bool, int)>
Tensors crossentropy(Call c) {
  return function(c.tensor(0), c.tensor(1), c.flag("from_logits"), c.axis(-1));
}

Tensors rectified(Call c) {
  const Tensor x = c.x();
  const double threshold = c.real("threshold", 0), slope = c.real("negative_slope", 0);
  Tensor y = threshold == 0 ? relu(x) : where(x > threshold, x, 0);
  if (c.has("max_value")) y = clip(y, 0, c.real("max_value"));
  return slope == 0 ? y : y - slope * relu(threshold - x);
}

Tensors ctc_labels(Call c) {
  // Keras takes a null mask_index for the last class.
  return ctc_decode(c.x(), c.tensor(1),
                    {c.word("strategy", "greedy"), c.flag("merge_repeated", true),
                     c.integer("mask_index", c.x().shape().back() - 1)});
}

}  // namespace

std::vector<OperationRule> network_operations() {
  constexpr std::string_view kActivations = "keras.src.activations.activations";
  return {
      {"Softmax", kNn, "x", "axis", Steps::along_axis, softmax_over<false>},
      {"LogSoftmax", kNn, "x", "axis", Steps::along_axis, softmax_over<true>},
      {"DotProductAttention", kNn, "query key value bias mask scale",
       "is_causal flash_attention attn_logits_soft_cap", Steps::mixed, attention},
      {"Glu", kNn, "x", "axis", Steps::along_last,
       [](Call c) -> Tensors { return glu(c.x(), c.axis(-1)); }},
      {"Sparsemax", kNn, "x", "axis", Steps::along_last,
       [](Call c) -> Tensors { return sparsemax(c.x(), c.axis(-1)); }},
      {"ReLU", kActivations, "x", "negative_slope max_value threshold", Steps::apart, rectified},

      {"BatchNorm", kNn, "x mean variance offset scale", "axis epsilon", Steps::along_last,
       batch_norm},
      {"LayerNorm", kNn, "x gamma beta", "axis epsilon rms_scaling", Steps::along_last, layer_norm},
      {"Moments", kNn, "x", "axes keepdims synchronized", Steps::mixed, moments},
      {"Norm", kLinalg, "x", "ord axis keepdims", Steps::along_axis, norm},
      {"Normalize", kNn, "x", "axis order epsilon", Steps::along_last, normalize},
      {"RMSNorm", kNn, "x scale", "axis epsilon", Steps::along_last, rms_norm},

      {"OneHot", kNn, "x", "num_classes axis dtype sparse", Steps::new_axis,
       [](Call c) -> Tensors { return hot(c); }},
      {"MultiHot", kNn, "inputs", "num_classes axis dtype sparse", Steps::mixed,
       [](Call c) -> Tensors { return max(hot(c), c.x().rank() > 1 ? 1 : 0); }},

      {"BinaryCrossentropy", kNn, "target output", "from_logits", Steps::apart,
       [](Call c) -> Tensors {
         return binary_crossentropy(c.tensor(0), c.tensor(1), c.flag("from_logits"));
       }},
      {"CategoricalCrossentropy", kNn, "target output", "from_logits axis", Steps::mixed,
       crossentropy<categorical_crossentropy>},
      {"SparseCategoricalCrossentropy", kNn, "target output", "from_logits axis", Steps::mixed,
       crossentropy<sparse_categorical_crossentropy>},
      {"CTCLoss", kNn, "target output target_length output_length", "mask_index", Steps::mixed,
       [](Call c) -> Tensors {
         return ctc_loss(c.x(), c.tensor(1), c.tensor(2), c.tensor(3), c.integer("mask_index", 0));
       }},
      {"CTCDecode", kNn, "inputs sequence_lengths",
       "strategy beam_width top_paths merge_repeated mask_index", Steps::mixed, ctc_labels},
  };
}

}  // namespace cornu::internal
