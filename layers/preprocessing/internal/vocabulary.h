#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include <cornu/framework/internal/string_codes.h>
#include <cornu/layers/preprocessing/lookup.h>

namespace cornu::internal {

struct LookupRules {
  /// Whether tokens are integers. They are held as their decimal text.
  bool integers = false;
  std::optional<std::int64_t> max_tokens = {};
  std::int64_t num_oov_indices = 1;
  std::optional<std::string> mask_token = {};
  std::optional<std::string> oov_token = {};
  bool invert = false;
  std::string output_mode = "int";
  bool pad_to_max_tokens = false;
};

/// How often each token occurs, and in how many documents.
class TokenCounts {
 public:
  struct Count {
    std::int64_t uses = 0, documents = 0, last_document = 0;
  };

  void add_document(std::span<const std::string> tokens);
  std::int64_t documents() const { return documents_; }
  const std::unordered_map<std::string, Count>& tokens() const { return tokens_; }

 private:
  std::unordered_map<std::string, Count> tokens_;
  std::int64_t documents_ = 0;
};

/// Tokens and their indices: the mask token's if there is one, then those for unknown tokens, then
/// one for each known token.
class Vocabulary {
 public:
  LookupRules rules;

  /// Lists what all three layers have. The tokens are left out while `VocabulariesApart` lives.
  void describe(Fields& fields);

  /// `tokens` may begin with the special ones. `fixed_width` refuses another width of the output.
  void set(std::vector<std::string> tokens, std::vector<double> idf_weights, bool fixed_width);
  /// Takes the commonest tokens.
  void learn(const TokenCounts& counts, bool fixed_width);

  bool is_set() const { return texts_ != nullptr; }
  std::int64_t size() const;
  /// The width of every output but "int".
  std::int64_t depth() const;
  std::vector<std::string> tokens(bool with_special) const;

  /// -1 for a mask token that has no index.
  std::int64_t index_of(std::string_view token) const;
  /// The output for indices, as `output_mode` has it.
  Tensor encoded(const Tensor& indices) const;
  /// The tokens that `indices` stand for, as strings.
  Tensor tokens_at(const Tensor& indices) const;

  std::vector<Asset> assets() const;
  void load_assets(const std::vector<Asset>& assets);
  /// For "tf_idf": one for each column of the output. A file keeps them beside the weights.
  Tensor idf_weights() const;
  void load_idf_weights(const Tensor& weights);

 private:
  std::int64_t first_oov() const { return rules.mask_token && rules.output_mode == "int" ? 1 : 0; }
  std::int64_t first_token() const { return first_oov() + rules.num_oov_indices; }
  std::vector<std::string> special_tokens() const;
  bool is_saved_apart() const;
  void require_tokens() const;
  void describe_tokens(Fields& fields);

  /// The empty string, as every string tensor's list has it; then the token of each index; then the
  /// one for unknown indices.
  Texts texts_;
  std::unordered_map<std::string_view, std::int64_t> indices_;
  std::vector<double> idf_weights_;
  /// What a config said, while the tokens themselves are still to be loaded.
  std::optional<std::int64_t> declared_size_;
};

/// While it lives, lookup layers on this thread give their tokens as assets and not as options, if
/// Keras could read them back from there.
class VocabulariesApart {
 public:
  VocabulariesApart();
  VocabulariesApart(const VocabulariesApart&) = delete;
  VocabulariesApart& operator=(const VocabulariesApart&) = delete;
  ~VocabulariesApart();

 private:
  bool previous_;
};

struct LookupAccess {
  static Vocabulary& vocabulary(const detail::IndexLookup& layer) { return *layer.vocabulary_; }
};

/// The value of an integer token.
std::int64_t integer_of(std::string_view token);

}  // namespace cornu::internal
