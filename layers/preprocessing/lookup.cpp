#include <cornu/layers/preprocessing/lookup.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/strings.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/preprocessing/internal/encoding.h>
#include <cornu/layers/preprocessing/internal/vocabulary.h>

namespace cornu {

using namespace internal;

namespace {

std::optional<std::string> as_token(std::optional<std::int64_t> value) {
  return value ? std::optional(std::to_string(*value)) : std::nullopt;
}

std::vector<std::string> as_tokens(const std::vector<std::int64_t>& values) {
  std::vector<std::string> tokens;
  tokens.reserve(values.size());
  for (const std::int64_t value : values) tokens.push_back(std::to_string(value));
  return tokens;
}

std::vector<std::int64_t> as_integers(const std::vector<std::string>& tokens) {
  std::vector<std::int64_t> values(tokens.size());
  std::transform(tokens.begin(), tokens.end(), values.begin(), integer_of);
  return values;
}

void require_kind(const Tensor& x, bool integers) {
  if (is_string(x) != integers) return;
  fail<DTypeError>("it takes {}, but got {}.{}", integers ? "integers" : "strings", x.dtype(),
                   integers ? "" : " Give the Input DType::string.");
}

std::vector<std::string> tokens_in(const Tensor& x, bool integers) {
  require_kind(x, integers);
  return integers ? as_tokens(x.to_vector<std::int64_t>()) : to_strings(x);
}

Tensor looked_up(const Vocabulary& vocabulary, const Tensor& x) {
  const LookupRules& rules = vocabulary.rules;
  require_kind(x, rules.integers || rules.invert);
  if (is_placeholder(x)) {
    return placeholder(x.shape(), rules.invert && !rules.integers ? DType::string : DType::int64);
  }
  std::vector<std::int64_t> values;
  if (rules.invert) {
    Tensor tokens = vocabulary.tokens_at(x);
    if (!rules.integers) return tokens;
    values = as_integers(to_strings(tokens));
  } else {
    const std::vector<std::string> tokens = tokens_in(x, rules.integers);
    // What a dataset padded with is no token, and so no error.
    const bool padded = x.mask().defined() && x.mask().rank() == x.rank();
    const std::vector<bool> kept = padded ? x.mask().to_vector<bool>() : std::vector<bool>();
    const std::int64_t nothing = rules.output_mode == "int" ? 0 : -1;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      values.push_back(!padded || kept[i] ? vocabulary.index_of(tokens[i]) : nothing);
    }
  }
  return Tensor::from_pointer(values.data(), x.shape());
}

void describe_indices(Fields& fields, LookupRules& rules) {
  fields.option("invert", rules.invert);
  fields.option("num_oov_indices", rules.num_oov_indices);
  std::string method = "floormod";
  if (fields.loading()) fields.option("oov_method", method);
  fields.harmless("salt");  // Only hashing uses it.
  if (rules.num_oov_indices > 1 && !rules.invert && (!rules.integers || method != "floormod")) {
    fail<UnsupportedError>(
        "num_oov_indices is {}, but cornu lacks the hashes by which Keras shares unknown tokens "
        "among them. Use 0 or 1.",
        rules.num_oov_indices);
  }
}

void describe_integer_token(Fields& fields, std::string_view key,
                            std::optional<std::string>& token) {
  std::optional<std::int64_t> value = token ? std::optional(integer_of(*token)) : std::nullopt;
  fields.option(key, value);
  if (fields.loading()) token = as_token(value);
}

}  // namespace

detail::IndexLookup::IndexLookup(const std::string& name, const LookupRules& rules)
    : Layer(LayerOptions{.name = name}) {
  vocabulary_->rules = rules;
}

// Keras ignores both of these here, and Keras 2 wrote dtypes that are no policies.
void detail::IndexLookup::describe_family(Fields& fields) {
  describe_name(*this, fields);
  fields.harmless("trainable");
  fields.harmless("dtype");
}

std::int64_t detail::IndexLookup::vocabulary_size() const { return vocabulary_->size(); }

void detail::IndexLookup::adapt(const AdaptData& data) const {
  in_name_of(*this, [&] {
    TokenCounts counts;
    data.for_each([&](const Tensor& batch) { count_tokens(batch, counts); });
    vocabulary_->learn(counts, built());
  });
}

void detail::IndexLookup::count_tokens(const Tensor& batch, TokenCounts& counts) const {
  std::vector<std::string> tokens = tokens_in(batch, vocabulary_->rules.integers);
  const bool padded = batch.mask().defined() && batch.mask().rank() == batch.rank();
  const std::vector<bool> kept =
      padded ? batch.mask().to_vector<bool>() : std::vector<bool>(tokens.size(), true);
  const std::size_t width = batch.rank() > 1 ? batch.shape().without(0).count() : 1;
  for (std::size_t first = 0; first < tokens.size(); first += width) {
    std::vector<std::string> document;
    for (std::size_t i = first; i < first + width; ++i) {
      if (kept[i]) document.push_back(std::move(tokens[i]));
    }
    counts.add_document(document);
  }
}

void detail::IndexLookup::set_tokens(std::vector<std::string> tokens,
                                     const std::vector<double>& idf_weights) const {
  in_name_of(*this, [&] { vocabulary_->set(std::move(tokens), idf_weights, built()); });
}

Tensor detail::IndexLookup::call(const Tensor& x) const {
  Tensor result = vocabulary_->encoded(looked_up(*vocabulary_, x));
  const bool keeps_steps =
      result.rank() >= x.rank() && result.shape().sub(0, x.rank()) == x.shape();
  const bool passes_mask = works_step_by_step(x.rank()) && keeps_steps && x.mask().defined() &&
                           x.mask().rank() == x.rank();
  return passes_mask ? result.with_mask(x.mask()) : result;
}

bool detail::IndexLookup::works_step_by_step(int /*rank*/) const {
  return vocabulary_->rules.output_mode == "int" || vocabulary_->rules.output_mode == "one_hot";
}

std::vector<Asset> detail::IndexLookup::save_assets() const { return vocabulary_->assets(); }

void detail::IndexLookup::load_assets(const std::vector<Asset>& assets) const {
  in_name_of(*this, [&] { vocabulary_->load_assets(assets); });
}

StringLookup::StringLookup(const StringLookupOptions& options)
    : LayerOf(options.name,
              {false, options.max_tokens, options.num_oov_indices, options.mask_token,
               options.oov_token, options.invert, options.output_mode, options.pad_to_max_tokens}) {
  check_options();
  if (options.vocabulary.empty() && options.idf_weights.empty()) return;
  set_vocabulary(options.vocabulary, options.idf_weights);
}

std::vector<std::string> StringLookup::get_vocabulary(bool include_special_tokens) const {
  return vocabulary().tokens(include_special_tokens);
}

void StringLookup::set_vocabulary(const std::vector<std::string>& vocabulary,
                                  const std::vector<double>& idf_weights) const {
  set_tokens(vocabulary, idf_weights);
}

void StringLookup::describe(Fields& fields) {
  LookupRules& rules = vocabulary().rules;
  describe_indices(fields, rules);
  fields.option("mask_token", rules.mask_token);
  fields.option("oov_token", rules.oov_token);
  fields.fixed("encoding", "utf-8");
  vocabulary().describe(fields);
}

IntegerLookup::IntegerLookup(const IntegerLookupOptions& options)
    : LayerOf(options.name, {true, options.max_tokens, options.num_oov_indices,
                             as_token(options.mask_token), as_token(options.oov_token),
                             options.invert, options.output_mode, options.pad_to_max_tokens}) {
  check_options();
  if (options.vocabulary.empty() && options.idf_weights.empty()) return;
  set_vocabulary(options.vocabulary, options.idf_weights);
}

std::vector<std::int64_t> IntegerLookup::get_vocabulary(bool include_special_tokens) const {
  return as_integers(vocabulary().tokens(include_special_tokens));
}

void IntegerLookup::set_vocabulary(const std::vector<std::int64_t>& vocabulary,
                                   const std::vector<double>& idf_weights) const {
  set_tokens(as_tokens(vocabulary), idf_weights);
}

void IntegerLookup::describe(Fields& fields) {
  LookupRules& rules = vocabulary().rules;
  describe_indices(fields, rules);
  describe_integer_token(fields, "mask_token", rules.mask_token);
  describe_integer_token(fields, "oov_token", rules.oov_token);
  fields.fixed("vocabulary_dtype", "int64");
  vocabulary().describe(fields);
}

}  // namespace cornu
