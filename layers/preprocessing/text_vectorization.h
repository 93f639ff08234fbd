#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <cornu/layers/preprocessing/lookup.h>

namespace cornu {

/// How many neighbouring tokens make one: `3` for all widths up to 3, `{1, 3}` for just those.
struct NGrams {
  NGrams() = default;
  NGrams(int up_to) : widest(up_to) {}
  NGrams(std::initializer_list<int> chosen) : widths(chosen) {}

  Config to_config() const;
  static NGrams from_config(const Config& config);

  std::optional<int> widest;  ///< If it was made from one number.
  std::vector<int> widths;    ///< If it was made from a list.
};

/// The options of TextVectorization.
struct TextVectorizationOptions {
  /// The most tokens there may be, with those for padding and for unknown words.
  std::optional<std::int64_t> max_tokens = {};
  /// Or "lower", "strip_punctuation" or none. As in Keras, only ASCII is changed.
  std::optional<std::string> standardize = "lower_and_strip_punctuation";
  /// Or "character", or none if each string is a token.
  std::optional<std::string> split = "whitespace";
  NGrams ngrams = {};
  std::string output_mode = "int";
  /// For "int". By default the length of the longest text in each batch.
  std::optional<std::int64_t> output_sequence_length = {};
  bool pad_to_max_tokens = false;
  std::vector<std::string> vocabulary = {};
  std::vector<double> idf_weights = {};
  std::string name = {};
};

/// Turns UTF-8 texts, of shape (batch) or (batch, 1), into the indices of their tokens. Index 0 is
/// padding, and 1 an unknown token.
///
/// It has the `output_mode`, `adapt(data)` and `vocabulary_size()` of StringLookup.
class TextVectorization : public LayerOf<TextVectorization, detail::IndexLookup> {
 public:
  explicit TextVectorization(const TextVectorizationOptions& options = {});

  /// The token of each index.
  std::vector<std::string> get_vocabulary(bool include_special_tokens = true) const;
  /// The special tokens may be left out. `idf_weights` has one for each token given.
  void set_vocabulary(const std::vector<std::string>& vocabulary,
                      const std::vector<double>& idf_weights = {}) const;

 protected:
  void describe(Fields& fields) override;
  Tensor call(const Tensor& x) const override;
  bool works_step_by_step(int /*rank*/) const override { return false; }
  std::vector<Asset> save_assets() const override;

 private:
  void count_tokens(const Tensor& batch, internal::TokenCounts& counts) const override;
  Shape documents_shape(const Tensor& x) const;
  std::vector<std::vector<std::string>> documents_in(const Tensor& x) const;
  std::int64_t stand_in_length(const Tensor& x) const;

  std::optional<std::string> standardize_;
  std::optional<std::string> split_;
  NGrams ngrams_;
  std::optional<std::int64_t> length_;
};

}  // namespace cornu
