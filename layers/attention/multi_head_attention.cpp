#include <cornu/layers/attention/multi_head_attention.h>

#include <algorithm>
#include <cmath>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/attention/internal/head_layout.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_rules.h>
#include <cornu/layers/internal/layer_state.h>

namespace cornu {

using namespace internal;

namespace {

/// The score of a masked key. It is finite, so that a query with no key gives no NaN.
double masked_score(DType dtype) { return dtype == DType::float16 ? -3e4 : -1e9; }

/// A projection has no use for a mask, and would warn of one.
Tensor project(const AnyLayer& projection, const Tensor& x) {
  return (*projection)(x.mask().defined() ? alias(x) : x);
}

}  // namespace

detail::ProjectedAttention::ProjectedAttention(const Heads& heads,
                                               const MultiHeadAttentionOptions& options)
    : Layer(LayerOptions::from(options)), heads_(heads), options_(options) {}

void detail::ProjectedAttention::describe(Fields& fields) {
  describe_fraction(fields, "dropout", options_.dropout);
  fields.option("use_bias", options_.use_bias);
  describe_recent(fields, "use_gate", options_.use_gate, options_.use_gate);
  describe_recent(fields, "sliding_window", options_.sliding_window,
                  options_.sliding_window.has_value());
  check_size(fields, "sliding_window", options_.sliding_window.value_or(1));
  fields.option("kernel_initializer", options_.kernel_initializer);
  fields.option("bias_initializer", options_.bias_initializer);
  fields.option("kernel_regularizer", options_.kernel_regularizer);
  fields.option("bias_regularizer", options_.bias_regularizer);
  fields.option("activity_regularizer", options_.activity_regularizer);
  fields.option("kernel_constraint", options_.kernel_constraint);
  fields.option("bias_constraint", options_.bias_constraint);
  describe_recent(fields, "seed", options_.seed, options_.seed.has_value());
  fields.harmless("flash_attention");
}

void detail::ProjectedAttention::configured() {
  LayerAccess::state(*this).activity_regularizer = {};  // The projections apply it instead.
  if (options_.dropout > 0.0) draws_ = SeedGenerator(options_.seed);
}

Shape detail::ProjectedAttention::attended_axes(const Shape& query) const {
  Shape axes = named_axes(*this, "attention_axes", options_.attention_axes, query);
  if (options_.attention_axes.empty()) {
    for (int axis = 1; axis < query.rank() - 1; ++axis) axes.push_back(axis);
  }
  if (axes.rank() == 0 || std::count(axes.begin(), axes.end(), query.rank() - 1) > 0) {
    fail<ShapeError>(
        "{} needs an axis before the features to attend along, but got a query of shape {} and the "
        "attention_axes {}.",
        label(), query, options_.attention_axes.to_config());
  }
  return axes;
}

void detail::ProjectedAttention::check_inputs(const Tensors& inputs,
                                              const CallOptions& options) const {
  check_attention_inputs(*this, inputs, options);
  attended_axes(inputs[0].shape());
  const auto check_features = [&](const Tensor& x, const AnyLayer& projection) {
    const auto* dense = projection.get_if<EinsumDense>();
    require_size(*this, x.shape(), -1, dense ? dense->kernel().shape().front() : kAnySize);
  };
  check_features(inputs[0], projections_->query);
  check_features(inputs[1], projections_->value);
  check_features(inputs.back(), projections_->key);
}

AnyLayer detail::ProjectedAttention::projection(const std::string& name, const Shape& input,
                                                int taken, const Shape& made,
                                                const char* activation) const {
  const std::string from = std::string("ab").substr(0, taken);
  const std::string to = std::string("cdefghij").substr(0, made.rank());
  const EinsumDense dense(text("...{0},{0}{1}->...{1}", from, to), made,
                          {.activation = activation,
                           .bias_axes = options_.use_bias ? to : "",
                           .kernel_initializer = options_.kernel_initializer,
                           .bias_initializer = options_.bias_initializer,
                           .kernel_regularizer = options_.kernel_regularizer,
                           .bias_regularizer = options_.bias_regularizer,
                           .kernel_constraint = options_.kernel_constraint,
                           .bias_constraint = options_.bias_constraint,
                           .activity_regularizer = options_.activity_regularizer,
                           .name = name,
                           .trainable = trainable(),
                           .dtype = dtype_policy()});
  LayerAccess::build(dense, {input});
  return dense;
}

void detail::ProjectedAttention::build_all(const std::vector<Shape>& inputs) const {
  if (inputs.size() < 2) fail("{} needs the shapes of a query and a value to be built.", label());
  const Shape &query = inputs[0], &value = inputs[1], &key = inputs.back();
  const std::int64_t value_dim = options_.value_dim.value_or(heads_.key_dim);
  const Shape outputs =
      options_.output_shape.empty() ? Shape{query.back()} : Shape(options_.output_shape);

  Projections made;
  made.query = projection("query", query, 1, {heads_.for_queries, heads_.key_dim});
  made.key = projection("key", key, 1, {heads_.for_keys, heads_.key_dim});
  if (options_.use_gate)
    made.gate = projection("gate", query, 1, {heads_.for_queries, value_dim}, "sigmoid");
  made.value = projection("value", value, 1, {heads_.for_keys, value_dim});
  made.output = projection("attention_output",
                           query.with(-1, heads_.for_queries).inserted(-1, value_dim), 2, outputs);

  add_layer(*made.query, path_prefix() + "query_dense");
  add_layer(*made.key, path_prefix() + "key_dense");
  if (options_.use_gate) add_layer(*made.gate, "_gate_dense");
  add_layer(*made.value, path_prefix() + "value_dense");
  add_layer(*made.output, path_prefix() + "output_dense");
  *projections_ = made;
}

Tensors detail::ProjectedAttention::call_all(const Tensors& inputs,
                                             const CallOptions& options) const {
  const AttentionSources in(inputs, options);
  const HeadLayout layout(in.query.rank(), attended_axes(in.query.shape()));
  const double scale = 1.0 / std::sqrt(static_cast<double>(heads_.key_dim));
  Tensor scores = layout.scores(project(projections_->query, in.query) * scale,
                                project(projections_->key, in.key));

  const Tensor allowed = layout.allowed(in, options, options_.sliding_window, scores.shape());
  if (allowed.defined()) scores = where(allowed, scores, masked_score(scores.dtype()));
  Tensor weights = layout.weights(scores);
  // A query with no key to see averages all the values. In these cases Keras gives it none of them.
  const bool zeroes_blind_queries =
      options.return_attention_scores || options_.dropout > 0.0 || in.query.rank() != 3;
  if (allowed.defined() && zeroes_blind_queries) weights = where(allowed, weights, 0);

  const bool drops = training() && options_.dropout > 0.0;
  Tensor attended =
      layout.combine(drops ? random::dropout(weights, options_.dropout, {.seed = draws_}) : weights,
                     project(projections_->value, in.value));
  if (options_.use_gate) attended = attended * project(projections_->gate, in.query);
  Tensor output = project(projections_->output, attended);
  if (in.query_mask.defined()) {
    output =
        output.with_mask(broadcast_to(in.query_mask, output.shape().sub(0, in.query_mask.rank())));
  }
  if (options.return_attention_scores) return {output, weights};
  return output;
}

MultiHeadAttention::MultiHeadAttention(Integer num_heads, Integer key_dim,
                                       const MultiHeadAttentionOptions& options)
    : LayerOf(Heads{num_heads, num_heads, key_dim}, options) {
  check_options();
}

void MultiHeadAttention::describe(Fields& fields) {
  MultiHeadAttentionOptions& options = settings();
  fields.required("num_heads", heads().for_queries);
  check_size(fields, "num_heads", heads().for_queries);
  heads().for_keys = heads().for_queries;
  fields.required("key_dim", heads().key_dim);
  check_size(fields, "key_dim", heads().key_dim);
  fields.option("value_dim", options.value_dim);
  check_size(fields, "value_dim", options.value_dim.value_or(1));
  fields.option("output_shape", options.output_shape);
  for (const std::int64_t size : options.output_shape)
    check_size(fields, "each size in output_shape", size);
  fields.option("attention_axes", options.attention_axes);
  // Keras 2 saved the shapes that the layer was built for.
  for (const char* key : {"query_shape", "key_shape", "value_shape"}) fields.harmless(key);
  ProjectedAttention::describe(fields);
}

GroupQueryAttention::GroupQueryAttention(Integer head_dim, Integer num_query_heads,
                                         Integer num_key_value_heads,
                                         const GroupQueryAttentionOptions& options)
    : LayerOf(Heads{num_query_heads, num_key_value_heads, head_dim},
              MultiHeadAttentionOptions{.dropout = options.dropout,
                                        .use_bias = options.use_bias,
                                        .sliding_window = options.sliding_window,
                                        .kernel_initializer = options.kernel_initializer,
                                        .bias_initializer = options.bias_initializer,
                                        .kernel_regularizer = options.kernel_regularizer,
                                        .bias_regularizer = options.bias_regularizer,
                                        .activity_regularizer = options.activity_regularizer,
                                        .kernel_constraint = options.kernel_constraint,
                                        .bias_constraint = options.bias_constraint,
                                        .use_gate = options.use_gate,
                                        .seed = options.seed,
                                        .name = options.name,
                                        .trainable = options.trainable,
                                        .dtype = options.dtype}) {
  check_options();
}

void GroupQueryAttention::describe(Fields& fields) {
  auto& [for_queries, for_keys, key_dim] = heads();
  fields.required("head_dim", key_dim);
  check_size(fields, "head_dim", key_dim);
  fields.required("num_query_heads", for_queries);
  check_size(fields, "num_query_heads", for_queries);
  fields.required("num_key_value_heads", for_keys);
  fields.check(for_keys > 0 && for_queries % for_keys == 0, "num_key_value_heads",
               text("a divisor of num_query_heads ({})", for_queries), for_keys);
  ProjectedAttention::describe(fields);
}

void GroupQueryAttention::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  require_rank(*this, inputs.front().shape(), 3, "(batch, steps, features)");
  ProjectedAttention::check_inputs(inputs, options);
}

}  // namespace cornu
