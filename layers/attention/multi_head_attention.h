#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/integer_list.h>
#include <cornu/framework/random.h>
#include <cornu/layers/attention/einsum_dense.h>
#include <cornu/layers/layer.h>

namespace cornu {

/// The options of MultiHeadAttention.
struct MultiHeadAttentionOptions {
  /// By default `key_dim`.
  std::optional<std::int64_t> value_dim = {};
  /// On the attention weights.
  double dropout = 0.0;
  bool use_bias = true;
  /// The last sizes of the result. By default the query's last.
  IntegerList output_shape = {};
  /// By default all between the batch and the features.
  IntegerList attention_axes = {};
  /// A query sees only the keys that are fewer than this many steps away.
  std::optional<std::int64_t> sliding_window = {};
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer bias_initializer = "zeros";
  AnyRegularizer kernel_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  /// On the result of each projection.
  AnyRegularizer activity_regularizer = {};
  AnyConstraint kernel_constraint = {};
  AnyConstraint bias_constraint = {};
  /// Whether each head's result is multiplied by the sigmoid of a projection of the query.
  bool use_gate = false;
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

namespace detail {

/// What MultiHeadAttention and GroupQueryAttention share: scaled dot-product attention between
/// projections of the inputs.
class ProjectedAttention : public Layer {
 public:
  // These exist once the layer is built.
  EinsumDense query_dense() const { return projections_->query; }
  EinsumDense key_dense() const { return projections_->key; }
  EinsumDense value_dense() const { return projections_->value; }
  EinsumDense output_dense() const { return projections_->output; }

 protected:
  struct Heads {
    std::int64_t for_queries = 0;
    std::int64_t for_keys = 0;
    std::int64_t key_dim = 0;
  };

  ProjectedAttention() = default;
  ProjectedAttention(const Heads& heads, const MultiHeadAttentionOptions& options);

  /// What stands before "query_dense" and the like in a weights file.
  virtual std::string path_prefix() const { return {}; }
  Heads& heads() { return heads_; }
  MultiHeadAttentionOptions& settings() { return options_; }

  void describe(Fields& fields) override;
  void configured() override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build_all(const std::vector<Shape>& inputs) const override;
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;
  bool uses_mask() const override { return true; }
  bool takes_keyword(std::string_view /*keyword*/) const override { return true; }

 private:
  struct Projections {
    AnyLayer query, key, gate, value, output;
  };

  /// A built sublayer that maps the last `taken` axes of `input` to axes of the sizes `made`.
  AnyLayer projection(const std::string& name, const Shape& input, int taken, const Shape& made,
                      const char* activation = "linear") const;
  /// The axes of the query along which it attends.
  Shape attended_axes(const Shape& query) const;

  Heads heads_;
  MultiHeadAttentionOptions options_;
  Seed draws_;
  Shared<Projections> projections_;
};

}  // namespace detail

/// The attention of the Transformer.
///
/// Inputs are `{query, value}` or `{query, value, key}`. A query sees the keys that all the masks
/// allow: those of the inputs, and those of the keywords in CallOptions. The result has the query's
/// mask. With `return_attention_scores` there is a second, (batch, heads, queries, keys).
/// Once it is built, `query_dense()`, `key_dense()`, `value_dense()` and `output_dense()` give its
/// projections.
class MultiHeadAttention : public LayerOf<MultiHeadAttention, detail::ProjectedAttention> {
 public:
  MultiHeadAttention(Integer num_heads, Integer key_dim,
                     const MultiHeadAttentionOptions& options = {});
  explicit MultiHeadAttention(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;
};

/// The options of GroupQueryAttention. They mean what they do for MultiHeadAttention.
struct GroupQueryAttentionOptions {
  double dropout = 0.0;
  bool use_bias = true;
  std::optional<std::int64_t> sliding_window = {};
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer bias_initializer = "zeros";
  AnyRegularizer kernel_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  AnyRegularizer activity_regularizer = {};
  AnyConstraint kernel_constraint = {};
  AnyConstraint bias_constraint = {};
  bool use_gate = false;
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Multi-head attention in which neighbouring query heads share their keys and values. It is called
/// as MultiHeadAttention is, and has the same methods.
class GroupQueryAttention : public LayerOf<GroupQueryAttention, detail::ProjectedAttention> {
 public:
  GroupQueryAttention(Integer head_dim, Integer num_query_heads, Integer num_key_value_heads,
                      const GroupQueryAttentionOptions& options = {});
  explicit GroupQueryAttention(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;

 private:
  std::string path_prefix() const override { return "_"; }
};

}  // namespace cornu
