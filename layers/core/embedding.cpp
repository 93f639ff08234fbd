#include <cornu/layers/core/embedding.h>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/framework/ops/reductions.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu {

Embedding::Embedding(Integer input_dim, Integer output_dim, const EmbeddingOptions& options)
    : LayerOf(LayerOptions::from(options)),
      input_dim_(input_dim),
      output_dim_(output_dim),
      table_options_{.initializer = options.embeddings_initializer,
                     .regularizer = options.embeddings_regularizer,
                     .constraint = options.embeddings_constraint},
      mask_zero_(options.mask_zero) {
  check_options();
  if (options.weights.defined()) {
    internal::LayerAccess::build(*this, {Shape{kAnySize}});
    set_weights(options.weights);
  }
}

void Embedding::describe(Fields& fields) {
  fields.required("input_dim", input_dim_);
  fields.check(input_dim_ > 0, "input_dim", "at least 1", input_dim_);
  fields.required("output_dim", output_dim_);
  fields.check(output_dim_ > 0, "output_dim", "at least 1", output_dim_);
  fields.option("embeddings_initializer", table_options_.initializer);
  fields.option("embeddings_regularizer", table_options_.regularizer);
  fields.option("embeddings_constraint", table_options_.constraint);
  fields.option("mask_zero", mask_zero_);
  for (const char* key : {"lora_rank", "lora_alpha", "quantization_config"}) fields.fixed(key);
  fields.harmless("input_length");
}

void Embedding::build(const Shape& /*input*/) const {
  add_weight(embeddings_, "embeddings", {input_dim_, output_dim_}, table_options_);
}

Tensor Embedding::call(const Tensor& x) const {
  Tensor rows;
  try {
    rows = cast(internal::lookup_rows(embeddings_, x), compute_dtype());
  } catch (const IndexError&) {
    if (any(isnan(x)).item<bool>())
      internal::fail<IndexError>("{} takes ids, but got NaN. Pad with 0 instead.", label());
    refuse_ids(cast(x, DType::int64));
  }
  // Ids that a dataset padded come with a mask of their own shape.
  const Tensor given = x.mask().defined() && x.mask().rank() == x.rank() ? x.mask() : Tensor();
  if (!mask_zero_) return given.defined() ? rows.with_mask(given) : rows;
  return rows.with_mask(given.defined() ? given & (x != 0) : x != 0);
}

void Embedding::refuse_ids(const Tensor& ids) const {
  const auto lowest = min(ids).item<std::int64_t>();
  const bool negative = lowest < 0;
  internal::fail<IndexError>(
      "{} has input_dim {}, so it takes ids from 0 to {}, but got id {}.\n{}", label(), input_dim_,
      input_dim_ - 1, negative ? lowest : max(ids).item<std::int64_t>(),
      negative ? "If that is padding, pad with 0 instead and set mask_zero = true."
               : "Make input_dim the largest id plus 1, or give rare tokens one id within range.");
}

}  // namespace cornu
