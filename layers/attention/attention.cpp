#include <cornu/layers/attention/attention.h>

#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/attention/internal/sources.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu {

using namespace internal;

namespace {

/// What a masked key's score is lowered by.
constexpr double kMaskPenalty = 1e9;

/// Each query plus each key: (..., queries, keys, features).
Tensor pair_sums(const Tensor& query, const Tensor& key) {
  return expand_dims(query, -2) + expand_dims(key, -3);
}

}  // namespace

void detail::ScoredAttention::describe(Fields& fields) {
  describe_fraction(fields, "dropout", dropout_);
  describe_recent(fields, "seed", seed_, seed_.has_value());
}

void detail::ScoredAttention::configured() {
  if (dropout_ > 0.0) draws_ = SeedGenerator(seed_);
}

void detail::ScoredAttention::check_inputs(const Tensors& inputs,
                                           const CallOptions& options) const {
  check_attention_inputs(*this, inputs, options);
  const Shape &query = inputs.front().shape(), &key = inputs.back().shape();
  if (!may_agree(query.back(), key.back())) {
    fail<ShapeError>(
        "{} needs as many features in the query as in the key, but got {} and {}.\n"
        "Put one of them through a Dense first.",
        label(), query, key);
  }
}

Tensors detail::ScoredAttention::call_all(const Tensors& inputs, const CallOptions& options) const {
  const AttentionSources in(inputs, options);
  const DType dtype = compute_dtype();
  Tensor logits = scores(cast(in.query, dtype), cast(in.key, dtype));

  Tensor allowed = in.value_mask.defined() ? expand_dims(in.value_mask, -2) : Tensor();
  if (options.use_causal_mask)
    allowed = both_masks(allowed, position_offsets(in.query, logits.shape()) >= 0);
  if (allowed.defined()) {
    logits = widened(logits);
    logits = where(allowed, logits, logits - kMaskPenalty);
  }
  Tensor weights = cast(softmax(logits), dtype);
  if (training() && dropout_ > 0.0) weights = random::dropout(weights, dropout_, {.seed = draws_});

  Tensor output = matmul(weights, cast(in.value, dtype));
  if (in.query_mask.defined()) {
    output = where(expand_dims(in.query_mask, -1), output, 0)
                 .with_mask(broadcast_to(in.query_mask, output.shape().without(-1)));
  }
  if (options.return_attention_scores) return {output, weights};
  return output;
}

Attention::Attention(const AttentionOptions& options)
    : LayerOf(options.dropout, options.seed, LayerOptions::from(options)),
      use_scale_(options.use_scale),
      score_mode_(options.score_mode) {
  check_options();
}

void Attention::describe(Fields& fields) {
  fields.option("use_scale", use_scale_);
  describe_choice(fields, "score_mode", score_mode_, {"dot", "concat"});
  ScoredAttention::describe(fields);
}

void Attention::build(const Shape& /*query*/) const {
  if (use_scale_) add_weight(scale_, "scale", {}, {.initializer = "ones"});
  if (score_mode_ == "concat")
    add_weight(concat_score_weight_, "concat_score_weight", {}, {.initializer = "ones"});
}

Tensor Attention::scores(const Tensor& query, const Tensor& key) const {
  const auto scaled = [&](const Tensor& x) { return use_scale_ ? x * scale_ : x; };
  if (score_mode_ == "dot") return scaled(matmul(query, swapaxes(key, -1, -2)));
  return concat_score_weight_ * sum(tanh(scaled(pair_sums(query, key))), -1);
}

AdditiveAttention::AdditiveAttention(const AdditiveAttentionOptions& options)
    : LayerOf(options.dropout, options.seed, LayerOptions::from(options)),
      use_scale_(options.use_scale) {
  check_options();
}

void AdditiveAttention::describe(Fields& fields) {
  fields.option("use_scale", use_scale_);
  fields.harmless("score_mode");  // Keras 2 saved it, and never read it.
  ScoredAttention::describe(fields);
}

void AdditiveAttention::check_inputs(const Tensors& inputs, const CallOptions& options) const {
  ScoredAttention::check_inputs(inputs, options);
  if (use_scale_)
    require_size(*this, inputs[0].shape(), -1, scale_.defined() ? scale_.size() : kAnySize);
}

void AdditiveAttention::build(const Shape& query) const {
  if (use_scale_) add_weight(scale_, "scale", {query.back()});
}

Tensor AdditiveAttention::scores(const Tensor& query, const Tensor& key) const {
  const Tensor features = tanh(pair_sums(query, key));
  return use_scale_ ? matmul(features, scale_) : sum(features, -1);
}

}  // namespace cornu
