#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/random.h>
#include <cornu/layers/layer.h>

namespace cornu {

namespace detail {

/// What Attention and AdditiveAttention share: the values are averaged with the softmax of a score
/// for each query and key.
class ScoredAttention : public Layer {
 protected:
  ScoredAttention() = default;
  ScoredAttention(double dropout, std::optional<std::int64_t> seed, const LayerOptions& options)
      : Layer(options), dropout_(dropout), seed_(seed) {}

  /// (..., queries, keys), from (..., queries, features) and (..., keys, features).
  virtual Tensor scores(const Tensor& query, const Tensor& key) const = 0;

  void describe(Fields& fields) override;
  void configured() override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;
  bool uses_mask() const override { return true; }
  bool takes_keyword(std::string_view keyword) const override {
    return keyword != "key_mask" && keyword != "attention_mask";
  }

 private:
  double dropout_ = 0.0;
  std::optional<std::int64_t> seed_;
  Seed draws_;
};

}  // namespace detail

/// The options of Attention.
struct AttentionOptions {
  /// Whether to learn one factor for the scores.
  bool use_scale = false;
  /// "dot", or "concat" for a learned multiple of sum(tanh(query + key)).
  std::string score_mode = "dot";
  double dropout = 0.0;
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Luong's attention. The scores are not divided by the root of the number of features.
///
/// Inputs are `{query, value}` or `{query, value, key}`. Masked values get no weight, and a masked
/// query gives zeros. The keywords are `query_mask`, `value_mask`, `use_causal_mask` and
/// `return_attention_scores`.
class Attention : public LayerOf<Attention, detail::ScoredAttention> {
 public:
  explicit Attention(const AttentionOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void build(const Shape& query) const override;

 private:
  Tensor scores(const Tensor& query, const Tensor& key) const override;

  bool use_scale_;
  std::string score_mode_;
  Weight scale_;
  Weight concat_score_weight_;
};

/// The options of AdditiveAttention.
struct AdditiveAttentionOptions {
  /// Whether to learn a factor for each feature.
  bool use_scale = true;
  double dropout = 0.0;
  std::optional<std::int64_t> seed = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Bahdanau's attention, whose score is sum(scale * tanh(query + key)). It is called as Attention
/// is.
class AdditiveAttention : public LayerOf<AdditiveAttention, detail::ScoredAttention> {
 public:
  explicit AdditiveAttention(const AdditiveAttentionOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& query) const override;

 private:
  Tensor scores(const Tensor& query, const Tensor& key) const override;

  bool use_scale_;
  Weight scale_;
};

}  // namespace cornu
