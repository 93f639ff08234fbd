#include <cornu/layers/preprocessing/text_vectorization.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/internal/utf8.h>
#include <cornu/framework/ops/shaping.h>
#include <cornu/layers/preprocessing/internal/encoding.h>
#include <cornu/layers/preprocessing/internal/vocabulary.h>

namespace cornu {

using namespace internal;

namespace {

using Tokens = std::vector<std::string>;

constexpr std::string_view kPunctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
constexpr std::string_view kWhitespace = " \t\n\v\f\r";
/// Long enough to pass through pooling.
constexpr std::int64_t kLeastStandIn = 83;

std::string standardized(std::string_view text, std::string_view how) {
  const bool lowers = how.starts_with("lower"), strips = how.ends_with("punctuation");
  std::string result;
  for (const char letter : text) {
    if (strips && kPunctuation.find(letter) != std::string_view::npos) continue;
    const bool changes = lowers && letter >= 'A' && letter <= 'Z';
    result += changes ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return result;
}

void add_words(std::string_view text, Tokens& tokens) {
  for (std::size_t end = 0;;) {
    const std::size_t start = text.find_first_not_of(kWhitespace, end);
    if (start == std::string_view::npos) return;
    end = text.find_first_of(kWhitespace, start);
    tokens.emplace_back(text.substr(start, end - start));
  }
}

void add_characters(std::string_view text, Tokens& tokens) {
  while (!text.empty()) {
    const std::size_t size = first_character(text).size;
    tokens.emplace_back(size > 0 ? text.substr(0, size) : "\uFFFD");
    text.remove_prefix(std::max<std::size_t>(size, 1));
  }
}

/// The widths that fit into `count` tokens, in the order that their n-grams come.
std::vector<int> widths_within(const NGrams& ngrams, std::int64_t count) {
  std::vector<int> widths = ngrams.widths;
  const int widest = ngrams.widest.value_or(widths.empty() ? 1 : 0);
  for (int width = 1; width <= widest && width <= count; ++width) widths.push_back(width);
  std::erase_if(widths, [&](int width) { return width > count; });
  return widths;
}

Tokens ngrams_of(const Tokens& tokens, const NGrams& ngrams) {
  Tokens joined;
  for (const int width : widths_within(ngrams, std::ssize(tokens))) {
    for (auto first = tokens.begin(); tokens.end() - first >= width; ++first) {
      joined.push_back(*first);
      for (int i = 1; i < width; ++i) joined.back().append(" ").append(first[i]);
    }
  }
  return joined;
}

void describe_choice(Fields& fields, std::string_view key, std::optional<std::string>& choice,
                     const std::vector<std::string>& known) {
  Config given = ConfigCodec<std::optional<std::string>>::write(choice);
  fields.option(key, given);
  if (given.is_map()) {
    fail<UnsupportedError>("{} is a Python function, and cornu has only {}.", key, join(known));
  }
  choice = ConfigCodec<std::optional<std::string>>::read(given);
  fields.check(!choice || std::find(known.begin(), known.end(), *choice) != known.end(), key,
               "none or one of " + join(known), given);
}

}  // namespace

Config NGrams::to_config() const {
  if (widest) return *widest;
  return widths.empty() ? Config() : ConfigCodec<std::vector<int>>::write(widths);
}

NGrams NGrams::from_config(const Config& config) {
  if (config.is_number()) return ConfigCodec<int>::read(config);
  NGrams ngrams;
  if (!config.is_null()) ngrams.widths = integers_in(config);
  return ngrams;
}

TextVectorization::TextVectorization(const TextVectorizationOptions& options)
    : LayerOf(options.name, {.max_tokens = options.max_tokens,
                             .mask_token = "",
                             .oov_token = "[UNK]",
                             .output_mode = options.output_mode,
                             .pad_to_max_tokens = options.pad_to_max_tokens}),
      standardize_(options.standardize),
      split_(options.split),
      ngrams_(options.ngrams),
      length_(options.output_sequence_length) {
  check_options();
  if (options.vocabulary.empty() && options.idf_weights.empty()) return;
  set_vocabulary(options.vocabulary, options.idf_weights);
}

void TextVectorization::describe(Fields& fields) {
  describe_choice(fields, "standardize", standardize_,
                  {"lower_and_strip_punctuation", "lower", "strip_punctuation"});
  describe_choice(fields, "split", split_, {"whitespace", "character"});
  fields.option("ngrams", ngrams_);
  const auto is_positive = [](int width) { return width > 0; };
  fields.check(is_positive(ngrams_.widest.value_or(1)) &&
                   std::all_of(ngrams_.widths.begin(), ngrams_.widths.end(), is_positive),
               "ngrams", "at least 1", ngrams_.to_config());
  fields.fixed("ragged", false);
  fields.fixed("encoding", "utf-8");
  vocabulary().describe(fields);
  fields.option("output_sequence_length", length_);
  fields.check(!length_ || (*length_ > 0 && vocabulary().rules.output_mode == "int"),
               "output_sequence_length", "at least 1, and given only for the output_mode int",
               length_.value_or(0));
}

std::vector<std::string> TextVectorization::get_vocabulary(bool include_special_tokens) const {
  return vocabulary().tokens(include_special_tokens);
}

void TextVectorization::set_vocabulary(const std::vector<std::string>& vocabulary,
                                       const std::vector<double>& idf_weights) const {
  set_tokens(vocabulary, idf_weights);
}

// Keras's layer holds a StringLookup, and each of the two reads a copy of its own.
std::vector<Asset> TextVectorization::save_assets() const {
  std::vector<Asset> assets = vocabulary().assets();
  if (!assets.empty()) assets.push_back({"_lookup_layer/" + assets[0].name, assets[0].content});
  return assets;
}

/// The axes along which the documents lie. Each is one text, or if nothing is split a row of them.
Shape TextVectorization::documents_shape(const Tensor& x) const {
  if (!is_string(x)) {
    fail<DTypeError>("it takes strings, but got {}. Give the Input DType::string.", x.dtype());
  }
  if (x.rank() <= (split_ ? 1 : 0)) return x.shape();
  if (split_ && x.shape().back() != 1) {
    fail<ShapeError>("it takes one text for each sample, (batch) or (batch, 1), but got {}.",
                     x.shape());
  }
  return x.shape().without(-1);
}

std::vector<Tokens> TextVectorization::documents_in(const Tensor& x) const {
  std::vector<Tokens> documents(documents_shape(x).count());
  const std::vector<std::string_view> texts = string_views(x);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    Tokens& tokens = documents[i / (texts.size() / documents.size())];
    std::string text = standardized(texts[i], standardize_.value_or(""));
    if (!split_) {
      tokens.push_back(std::move(text));
    } else {
      (*split_ == "whitespace" ? add_words : add_characters)(text, tokens);
    }
  }
  if (!ngrams_.widest && ngrams_.widths.empty()) return documents;
  for (Tokens& tokens : documents) tokens = ngrams_of(tokens, ngrams_);
  return documents;
}

void TextVectorization::count_tokens(const Tensor& batch, TokenCounts& counts) const {
  for (const Tokens& tokens : documents_in(batch.rank() == 1 ? expand_dims(batch, 1) : batch)) {
    counts.add_document(tokens);
  }
}

std::int64_t TextVectorization::stand_in_length(const Tensor& x) const {
  if (split_) {
    // The length is open, so the two calls that find a shape must differ in it. They differ in
    // training, unless the caller fixes that, and in the batch size, unless the Input does.
    return kLeastStandIn + x.size() + (training() ? 1 : 0);
  }
  const std::int64_t count = x.rank() > 0 ? x.shape().back() : 1;
  std::int64_t length = 0;
  for (const int width : widths_within(ngrams_, count)) length += count - width + 1;
  return length;
}

Tensor TextVectorization::call(const Tensor& x) const {
  const Shape outer = documents_shape(x);
  const std::string& mode = vocabulary().rules.output_mode;
  Tensor indices;
  if (is_placeholder(x)) {
    indices = placeholder({outer.count(), length_.value_or(stand_in_length(x))}, DType::int64);
  } else {
    const std::vector<Tokens> documents = documents_in(x);
    std::int64_t longest = 1;  // Recurrent layers need a step, even if it is padding.
    for (const Tokens& tokens : documents) longest = std::max(longest, std::ssize(tokens));
    const std::int64_t steps = length_.value_or(longest);
    indices = uninitialized({outer.count(), steps}, DType::int64, host_backend());
    auto* next = view_of(indices).as<std::int64_t>();
    for (const Tokens& tokens : documents) {
      for (std::int64_t i = 0; i < steps; ++i) {
        *next++ = vocabulary().index_of(i < std::ssize(tokens) ? std::string_view(tokens[i]) : "");
      }
    }
  }
  // One-hot encoding drops a last axis of size 1, which must not be that of the steps.
  const Tensor result =
      vocabulary().encoded(mode == "one_hot" && split_ ? expand_dims(indices, -1) : indices);
  Shape shape = outer;
  for (const std::int64_t size : result.shape().without(0)) shape.push_back(size);
  return reshape(result, shape);
}

}  // namespace cornu
