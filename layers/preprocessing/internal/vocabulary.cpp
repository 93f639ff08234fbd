#include <cornu/layers/preprocessing/internal/vocabulary.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/internal/utf8.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/preprocessing/internal/encoding.h>

namespace cornu::internal {
namespace {

constexpr char kAssetName[] = "vocabulary.txt";
constexpr std::int64_t kMostOovIndices = 1 << 20;

thread_local bool vocabularies_apart = false;

/// In quotes and in plain ASCII, as a token may hold anything.
std::string shown(std::string_view token) {
  std::string result;
  for (const unsigned char byte : token.substr(0, 60)) {
    result += byte < ' ' || byte > '~' ? text("\\x{:02x}", byte) : text("{:c}", byte);
  }
  return text("\"{}\"", result);
}

/// Whether Python's `splitlines`, with which Keras reads a vocabulary, would cut `token`.
bool breaks_line(std::string_view token) {
  constexpr std::string_view kWideBreaks[] = {"\u0085", "\u2028", "\u2029"};
  return token.find_first_of("\n\v\f\r\x1c\x1d\x1e") != std::string_view::npos ||
         std::any_of(std::begin(kWideBreaks), std::end(kWideBreaks),
                     [&](std::string_view mark) { return token.find(mark) != token.npos; });
}

std::string token_in(const Config& item, bool integers) {
  if (integers) return std::to_string(item.as_integer());
  // Keras wraps the elements of a vocabulary that it was given as bytes.
  return (item.is_map() ? item.at("config").at("value") : item).as_string();
}

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

}  // namespace

std::int64_t integer_of(std::string_view token) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(token.begin(), token.end(), value);
  if (error != std::errc() || end != token.end()) fail("{} is no integer.", shown(token));
  return value;
}

VocabulariesApart::VocabulariesApart() : previous_(std::exchange(vocabularies_apart, true)) {}
VocabulariesApart::~VocabulariesApart() { vocabularies_apart = previous_; }

void TokenCounts::add_document(std::span<const std::string> tokens) {
  ++documents_;
  for (const std::string& token : tokens) {
    Count& count = tokens_[token];
    ++count.uses;
    if (std::exchange(count.last_document, documents_) != documents_) ++count.documents;
  }
}

void Vocabulary::describe(Fields& fields) {
  fields.option("max_tokens", rules.max_tokens);
  describe_output_mode(fields, rules.output_mode,
                       {"int", "one_hot", "multi_hot", "count", "tf_idf"});
  fields.check(!rules.invert || rules.output_mode == "int", "output_mode",
               "int where invert is set", rules.output_mode);
  fields.check(rules.num_oov_indices >= 0 && rules.num_oov_indices <= kMostOovIndices,
               "num_oov_indices", text("from 0 to {}", kMostOovIndices), rules.num_oov_indices);
  fields.check(rules.oov_token || rules.num_oov_indices == 0, "oov_token",
               "given unless num_oov_indices is 0", {});
  const std::int64_t least = std::max<std::int64_t>(first_token(), 2);
  fields.check(rules.max_tokens.value_or(least) >= least, "max_tokens", text("at least {}", least),
               rules.max_tokens.value_or(0));
  fields.option("pad_to_max_tokens", rules.pad_to_max_tokens);
  fields.check(!rules.pad_to_max_tokens || rules.max_tokens, "max_tokens",
               "given where pad_to_max_tokens is set", {});
  fields.harmless("has_input_vocabulary");
  describe_tokens(fields);
}

void Vocabulary::describe_tokens(Fields& fields) {
  Config listed;
  std::optional<std::vector<double>> weights;
  std::optional<std::int64_t> count = is_set() ? size() : declared_size_;
  if (is_set() && !is_saved_apart()) {
    listed = Config::list();
    for (const std::string& token : tokens(true)) {
      listed.push_back(rules.integers ? Config(integer_of(token)) : Config(token));
    }
    if (!idf_weights_.empty()) weights = idf_weights_;
  }
  fields.option("vocabulary", listed);
  fields.option("idf_weights", weights);
  fields.option("vocabulary_size", count);
  if (!fields.loading()) return;

  fields.check(listed.is_null() || listed.is_list(), "vocabulary",
               "a list, as cornu opens no file that a model names", listed);
  fields.check(count.value_or(first_token()) >= first_token(), "vocabulary_size",
               text("at least {}", first_token()), count.value_or(0));
  declared_size_ = count;
  if (listed.is_null()) return;
  std::vector<std::string> given;
  for (const Config& item : listed.as_list()) given.push_back(token_in(item, rules.integers));
  set(std::move(given), weights.value_or(std::vector<double>()), false);
}

std::vector<std::string> Vocabulary::special_tokens() const {
  spend(Cost::bytes, first_token(), sizeof(std::string) + rules.oov_token.value_or("").size());
  std::vector<std::string> special(first_token(), rules.oov_token.value_or(""));
  if (first_oov() > 0) special.front() = rules.mask_token.value_or("");
  return special;
}

void Vocabulary::set(std::vector<std::string> tokens, std::vector<double> idf_weights,
                     bool fixed_width) {
  const std::size_t wanted = rules.output_mode == "tf_idf" ? tokens.size() : 0;
  if (idf_weights.size() != wanted) {
    fail("with output_mode {} and {} tokens there must be {} idf_weights, but there are {}.",
         rules.output_mode, tokens.size(), wanted, idf_weights.size());
  }
  const std::vector<std::string> special = special_tokens();
  if (tokens.size() < special.size() ||
      !std::equal(special.begin(), special.end(), tokens.begin())) {
    if (tokens.empty()) fail("a vocabulary needs at least one token, but has none.");
    tokens.insert(tokens.begin(), special.begin(), special.end());
    if (wanted > 0) idf_weights.insert(idf_weights.begin(), special.size(), mean_of(idf_weights));
  }
  const std::int64_t count = std::ssize(tokens);
  if (count > rules.max_tokens.value_or(count)) {
    fail("the vocabulary has {} tokens with the special ones, but max_tokens is {}.", count,
         rules.max_tokens.value_or(0));
  }
  if (fixed_width && rules.output_mode != "int" && !rules.pad_to_max_tokens && count != size()) {
    fail<StateError>(
        "its output is {} wide, so the vocabulary cannot change to {} tokens. Set max_tokens and "
        "pad_to_max_tokens.",
        size(), count);
  }

  tokens.emplace(tokens.begin());
  tokens.push_back(rules.oov_token.value_or(""));
  const auto texts = std::make_shared<std::vector<std::string>>(std::move(tokens));
  std::unordered_map<std::string_view, std::int64_t> indices;
  indices.reserve(count);
  for (std::int64_t index = first_token(); index < count; ++index) {
    const std::string& token = (*texts)[index + 1];
    if (!is_utf8(token)) fail("the token {} is not UTF-8. Convert the text first.", shown(token));
    if (token == rules.mask_token || (rules.invert && token == rules.oov_token)) {
      fail("the special token {} may only stand at the start of the vocabulary.", shown(token));
    }
    if (!indices.emplace(token, index).second) {
      fail("the vocabulary has the token {} twice.", shown(token));
    }
  }
  texts_ = texts;
  indices_ = std::move(indices);
  idf_weights_ = std::move(idf_weights);
}

void Vocabulary::learn(const TokenCounts& counts, bool fixed_width) {
  using Entry = const std::pair<const std::string, TokenCounts::Count>*;
  std::vector<Entry> ranked;
  for (const auto& entry : counts.tokens()) {
    if (entry.first != rules.mask_token && entry.first != rules.oov_token) ranked.push_back(&entry);
  }
  if (ranked.empty()) fail("adapt found no tokens in its data.");
  std::sort(ranked.begin(), ranked.end(), [&](Entry a, Entry b) {
    if (a->second.uses != b->second.uses) return a->second.uses > b->second.uses;
    return rules.integers ? integer_of(a->first) > integer_of(b->first) : a->first > b->first;
  });
  if (rules.max_tokens)
    ranked.resize(std::min(std::ssize(ranked), *rules.max_tokens - first_token()));

  std::vector<std::string> learned = special_tokens();
  std::vector<double> weights;
  for (const Entry entry : ranked) {
    learned.push_back(entry->first);
    if (rules.output_mode != "tf_idf") continue;
    weights.push_back(std::log1p(static_cast<double>(counts.documents()) /
                                 static_cast<double>(1 + entry->second.documents)));
  }
  if (!weights.empty()) weights.insert(weights.begin(), first_token(), mean_of(weights));
  set(std::move(learned), std::move(weights), fixed_width);
}

std::int64_t Vocabulary::size() const {
  return is_set() ? std::ssize(*texts_) - 2 : declared_size_.value_or(first_token());
}

std::int64_t Vocabulary::depth() const {
  if (rules.pad_to_max_tokens) return rules.max_tokens.value_or(0);
  if (!declared_size_) require_tokens();
  return size();
}

void Vocabulary::require_tokens() const {
  if (!is_set()) fail<StateError>("it has no vocabulary yet. Call adapt or set_vocabulary first.");
}

std::vector<std::string> Vocabulary::tokens(bool with_special) const {
  if (!is_set()) return with_special ? special_tokens() : std::vector<std::string>();
  return {texts_->begin() + 1 + (with_special ? 0 : first_token()), texts_->end() - 1};
}

std::int64_t Vocabulary::index_of(std::string_view token) const {
  require_tokens();
  if (const auto found = indices_.find(token); found != indices_.end()) return found->second;
  if (token == rules.mask_token) return first_oov() - 1;
  const std::int64_t buckets = rules.num_oov_indices;
  if (buckets == 0) {
    fail<IndexError>("{} is not in the vocabulary, and num_oov_indices is 0.", shown(token));
  }
  return first_oov() + (buckets == 1 ? 0 : (integer_of(token) % buckets + buckets) % buckets);
}

Tensor Vocabulary::encoded(const Tensor& indices) const {
  if (rules.output_mode == "int") return indices;
  const bool weighted = rules.output_mode == "tf_idf";
  Tensor columns =
      encode_categories(indices, weighted ? "count" : rules.output_mode, depth(), DType::float32);
  if (is_placeholder(columns)) return columns;
  return (weighted ? columns * idf_weights() : columns).to(current_backend().device());
}

Tensor Vocabulary::tokens_at(const Tensor& indices) const {
  require_tokens();
  std::vector<std::int64_t> codes = indices.to_vector<std::int64_t>();
  for (std::int64_t& code : codes) {
    const bool known = (code >= first_token() && code < size()) || (code == 0 && first_oov() > 0);
    if (!known && !rules.oov_token) {
      fail<IndexError>("no token has the index {}, and there is no oov_token.", code);
    }
    code = 1 + (known ? code : size());
  }
  return with_texts(Tensor::from_pointer(codes.data(), indices.shape()), texts_);
}

bool Vocabulary::is_saved_apart() const {
  // Keras cannot load tokens and padded idf weights that it finds apart.
  return vocabularies_apart && is_set() && idf_weights_.empty() && size() > 0 &&
         !(*texts_)[size()].empty() && std::none_of(texts_->begin(), texts_->end(), breaks_line);
}

std::vector<Asset> Vocabulary::assets() const {
  // Keras wants the file wherever the config has no tokens.
  if (is_set() ? !is_saved_apart() : !vocabularies_apart) return {};
  return {{kAssetName, join(tokens(true), "\n")}};
}

void Vocabulary::load_assets(const std::vector<Asset>& assets) {
  if (is_set()) return;
  const auto asset = std::find_if(assets.begin(), assets.end(),
                                  [](const Asset& entry) { return entry.name == kAssetName; });
  std::vector<std::string> lines;
  std::string_view rest = asset != assets.end() ? std::string_view(asset->content) : "";
  // Each is a string, and an entry in a table.
  spend(Cost::bytes, std::count(rest.begin(), rest.end(), '\n'), 4 * sizeof(std::string));
  while (!rest.empty()) {
    std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    if (line.ends_with('\r')) line.remove_suffix(1);
    lines.push_back(rules.integers ? std::to_string(integer_of(line)) : std::string(line));
  }
  if (size() == first_token() && std::ssize(lines) <= size()) return;  // It was never adapted.
  if (std::ssize(lines) != declared_size_.value_or(std::ssize(lines))) {
    fail<FileError>("its vocabulary should have {} tokens, but the file holds {}.", size(),
                    lines.size());
  }
  std::vector<double> weights(rules.output_mode == "tf_idf" ? lines.size() : 0);
  set(std::move(lines), std::move(weights), false);
}

Tensor Vocabulary::idf_weights() const {
  require_tokens();
  const Tensor known = cast(Tensor::from_pointer(idf_weights_.data(), {size()}), DType::float32);
  return pad(known, {{0, depth() - size()}});
}

void Vocabulary::load_idf_weights(const Tensor& weights) {
  if (weights.shape() != Shape{depth()}) {
    fail<FileError>("its idf_weights should have the shape ({},), but have {}.", depth(),
                    weights.shape());
  }
  idf_weights_ = weights[Slice{.stop = size()}].to_vector<double>();
}

}  // namespace cornu::internal
