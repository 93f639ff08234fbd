#pragma once

#include <cstdint>
#include <string>

#include <cornu/layers/layer.h>

namespace cornu {

/// The options of Embedding.
struct EmbeddingOptions {
  AnyInitializer embeddings_initializer = "uniform";
  AnyRegularizer embeddings_regularizer = {};
  AnyRegularizer activity_regularizer = {};
  AnyConstraint embeddings_constraint = {};
  /// Whether id 0 is padding, which the layers that follow are told to skip.
  bool mask_zero = false;
  /// A table to start from, such as pretrained vectors. It is copied, and builds the layer at once.
  Tensor weights = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Turns each id in [0, input_dim) into a vector of `output_dim` learned values.
class Embedding : public LayerOf<Embedding> {
 public:
  Embedding(Integer input_dim, Integer output_dim, const EmbeddingOptions& options = {});
  explicit Embedding(Blank /*unused*/) {}

  std::int64_t input_dim() const { return input_dim_; }
  std::int64_t output_dim() const { return output_dim_; }
  /// Of shape (input_dim, output_dim), once the layer is built.
  const Weight& embeddings() const { return embeddings_; }

 protected:
  void describe(Fields& fields) override;
  void build(const Shape& input) const override;
  Tensor call(const Tensor& x) const override;
  bool works_step_by_step(int /*rank*/) const override { return true; }
  // Ids may come as reals, and float16 cannot tell 2049 from 2048.
  bool casts_inputs() const override { return false; }

 private:
  [[noreturn]] void refuse_ids(const Tensor& ids) const;

  std::int64_t input_dim_ = 0;
  std::int64_t output_dim_ = 0;
  WeightOptions table_options_ = {.initializer = "uniform"};
  bool mask_zero_ = false;
  Weight embeddings_;
};

}  // namespace cornu
