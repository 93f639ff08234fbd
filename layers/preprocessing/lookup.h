#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <cornu/layers/layer.h>
#include <cornu/layers/preprocessing/adapt_data.h>

namespace cornu {

namespace internal {
struct LookupRules;
struct LookupAccess;
class TokenCounts;
class Vocabulary;
}  // namespace internal

namespace detail {

/// What the layers with a vocabulary share.
class IndexLookup : public Layer {
 public:
  /// Makes the commonest tokens of `data` the vocabulary, commonest first.
  void adapt(const AdaptData& data) const;
  /// Special tokens included: the `input_dim` of an Embedding that follows.
  std::int64_t vocabulary_size() const;

 protected:
  IndexLookup(const std::string& name, const internal::LookupRules& rules);

  Tensor call(const Tensor& x) const override;
  bool casts_inputs() const override { return false; }
  bool works_step_by_step(int /*rank*/) const override;
  void describe_family(Fields& fields) override;
  std::vector<Asset> save_assets() const override;
  void load_assets(const std::vector<Asset>& assets) const override;

  /// Adds the tokens of a batch, each row being a document.
  virtual void count_tokens(const Tensor& batch, internal::TokenCounts& counts) const;
  void set_tokens(std::vector<std::string> tokens, const std::vector<double>& idf_weights) const;
  internal::Vocabulary& vocabulary() const { return *vocabulary_; }

 private:
  friend internal::LookupAccess;
  Shared<internal::Vocabulary> vocabulary_;
};

}  // namespace detail

/// The options of StringLookup.
struct StringLookupOptions {
  /// The most tokens there may be, special ones included.
  std::optional<std::int64_t> max_tokens = {};
  /// 1: unknown tokens share an index. 0: they are an error.
  std::int64_t num_oov_indices = 1;
  /// The token that stands for padding. It has index 0.
  std::optional<std::string> mask_token = {};
  std::optional<std::string> oov_token = "[UNK]";
  std::vector<std::string> vocabulary = {};
  std::vector<double> idf_weights = {};
  /// Whether to turn indices into tokens.
  bool invert = false;
  std::string output_mode = "int";
  /// Whether the output is `max_tokens` wide, however few tokens there are.
  bool pad_to_max_tokens = false;
  std::string name = {};
};

/// Turns each string into its index in a vocabulary.
///
/// It computes on the CPU. Its `output_mode` is "int" for int64 indices; or, as float32, "one_hot",
/// or for each row "multi_hot", "count" or "tf_idf". `adapt(data)` makes the commonest tokens the
/// vocabulary, and `vocabulary_size()` counts them with the special ones.
class StringLookup : public LayerOf<StringLookup, detail::IndexLookup> {
 public:
  explicit StringLookup(const StringLookupOptions& options = {});

  /// The token of each index.
  std::vector<std::string> get_vocabulary(bool include_special_tokens = true) const;
  /// The special tokens may be left out. `idf_weights` has one for each token given.
  void set_vocabulary(const std::vector<std::string>& vocabulary,
                      const std::vector<double>& idf_weights = {}) const;

 protected:
  void describe(Fields& fields) override;
};

/// The options of IntegerLookup.
struct IntegerLookupOptions {
  std::optional<std::int64_t> max_tokens = {};
  /// An unknown integer takes one of these, by its remainder. With 0 it is an error.
  std::int64_t num_oov_indices = 1;
  std::optional<std::int64_t> mask_token = {};
  std::int64_t oov_token = -1;
  std::vector<std::int64_t> vocabulary = {};
  std::vector<double> idf_weights = {};
  bool invert = false;
  std::string output_mode = "int";
  bool pad_to_max_tokens = false;
  std::string name = {};
};

/// StringLookup, for integers.
class IntegerLookup : public LayerOf<IntegerLookup, detail::IndexLookup> {
 public:
  explicit IntegerLookup(const IntegerLookupOptions& options = {});

  std::vector<std::int64_t> get_vocabulary(bool include_special_tokens = true) const;
  void set_vocabulary(const std::vector<std::int64_t>& vocabulary,
                      const std::vector<double>& idf_weights = {}) const;

 protected:
  void describe(Fields& fields) override;
};

}  // namespace cornu
