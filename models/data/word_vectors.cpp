#include <cornu/models/data/word_vectors.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <optional>
#include <unordered_map>
#include <unordered_set>

#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/utf8.h>
#include <cornu/framework/ops.h>
#include <cornu/models/data/internal/mapped_file.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu {

using namespace internal;

namespace {

template <class T>
std::optional<T> number_in(std::string_view field) {
  T value{};
  const auto [end, error] = std::from_chars(field.begin(), field.end(), value);
  return error == std::errc() && end == field.end() ? std::optional(value) : std::nullopt;
}

/// Cuts text into lines of fields, and passes over the blank ones.
class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  bool next() {
    const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
    for (fields_.clear(); fields_.empty() && !rest_.empty(); ++number_) {
      const std::string_view line = take_line(rest_);
      for (auto end = line.begin(); end != line.end();) {
        const auto start = std::find_if_not(end, line.end(), is_space);
        end = std::find_if(start, line.end(), is_space);
        if (start != end) fields_.emplace_back(start, end);
      }
    }
    return !fields_.empty();
  }
  const std::vector<std::string_view>& fields() const { return fields_; }
  std::int64_t number() const { return number_; }

 private:
  std::string_view rest_;
  std::vector<std::string_view> fields_;
  std::int64_t number_ = 0;
};

/// A few of GloVe's words have spaces in them. One that ended in a number would rather be a line
/// with too many.
std::string_view word_of(const Lines& line, std::size_t width) {
  const auto& fields = line.fields();
  const std::size_t parts = fields.size() - std::min(width, fields.size());
  if (parts == 0 || (parts > 1 && number_in<double>(fields[parts - 1]))) {
    fail<FileError>("line {} should have a word and {} numbers, but has {} fields in all.",
                    line.number(), width, fields.size());
  }
  const std::string_view word(fields.front().begin(), fields[parts - 1].end());
  if (!is_utf8(word)) {
    fail<FileError>("the word {} on line {} is not UTF-8. Convert the file.", excerpt(word),
                    line.number());
  }
  return word;
}

void add_numbers(const Lines& line, std::size_t width, std::vector<float>& values) {
  const auto& fields = line.fields();
  for (std::size_t column = fields.size() - width; column < fields.size(); ++column) {
    const double value = number_in<double>(fields[column]).value_or(NAN);
    if (!(std::abs(value) <= std::numeric_limits<float>::max())) {
      fail<FileError>("line {}, column {}: {} is not a finite number with a decimal point.",
                      line.number(), column + 1, excerpt(fields[column]));
    }
    values.push_back(static_cast<float>(value));
  }
}

WordVectors read_vectors(std::string_view content, const std::vector<std::string>& vocabulary) {
  Lines lines(content);
  if (!lines.next() || lines.fields().size() < 2) {
    fail<FileError>("line {} should have a word and its numbers, with spaces between them.",
                    lines.number());
  }
  // word2vec begins with the number of words and their width.
  std::size_t width = lines.fields().size() - 1;
  std::optional<std::size_t> declared;
  if (const auto given = number_in<std::size_t>(lines.fields()[1]); width == 1 && given) {
    declared = number_in<std::size_t>(lines.fields()[0]);
    if (declared) width = *given;
  }
  if (!declared) lines = Lines(content);
  if (width == 0) fail<FileError>("line {} says that its vectors have no numbers.", lines.number());

  const std::unordered_set<std::string_view> wanted(vocabulary.begin(), vocabulary.end());
  std::unordered_set<std::string_view> seen;
  WordVectors result;
  std::vector<float> values;
  std::size_t count = 0;
  for (; lines.next(); ++count) {
    const std::string_view word = word_of(lines, width);
    const bool kept = (wanted.empty() || wanted.contains(word)) && seen.insert(word).second;
    // The first line sets the width, so it is checked even if its word is not wanted.
    if (kept || count == 0) add_numbers(lines, width, values);
    if (kept) result.words.emplace_back(word);
    values.resize(result.words.size() * width);
  }
  if (count != declared.value_or(count) || count == 0) {
    fail<FileError>("its first line promises {} vectors, but {} follow.", declared.value_or(0),
                    count);
  }
  result.vectors = Tensor::from_pointer(values.data(), {result.words.size(), width});
  return result;
}

}  // namespace

WordVectors load_word_vectors(const FilePath& path, const WordVectorsOptions& options) {
  WordVectors vectors;
  while_loading(path.string(), [&] {
    const TextFile file(path.string(), "word vectors as text");
    vectors = read_vectors(file.text(), options.vocabulary);
  });
  return vectors;
}

Embedding pretrained_embedding(const WordVectors& vectors,
                               const std::vector<std::string>& vocabulary,
                               const PretrainedEmbeddingOptions& options) {
  const Shape& shape = vectors.vectors.shape();
  if (shape.rank() != 2 || shape.front() != std::ssize(vectors.words)) {
    fail<ShapeError>("There must be a vector for each of the {} words, but their shape is {}.",
                     vectors.words.size(), shape);
  }
  std::unordered_map<std::string_view, std::int64_t> rows;
  for (std::int64_t row = 0; row < shape.front(); ++row) rows.emplace(vectors.words[row], row);
  std::vector<std::int64_t> chosen;
  chosen.reserve(vocabulary.size());
  for (const std::string& word : vocabulary)
    chosen.push_back(rows.contains(word) ? rows[word] : -1);
  const auto found = std::ssize(chosen) - std::count(chosen.begin(), chosen.end(), -1);
  if (found == 0) fail("None of the vocabulary's {} words has a vector.", vocabulary.size());
  log_at(LogLevel::info, "{} of the vocabulary's {} words have vectors.", found, vocabulary.size());

  const Tensor indices(chosen);
  return {vocabulary.size(),
          shape.back(),
          {.mask_zero = options.mask_zero,
           .weights = where(expand_dims(indices, 1) >= 0, take(vectors.vectors, indices, 0), 0),
           .name = options.name,
           .trainable = options.trainable}};
}

}  // namespace cornu
