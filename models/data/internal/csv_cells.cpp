#include <cornu/models/data/internal/csv_cells.h>

#include <algorithm>
#include <charconv>
#include <cmath>

#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/models/data/internal/mapped_file.h>

namespace cornu::internal {
namespace {

constexpr std::string_view kSpaces[] = {" ", "\t", "\u00A0", "\u202F"};
constexpr std::string_view kMinusSign = "\u2212";
constexpr std::string_view kDigits = "0123456789";

bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

/// Whether `whole` is digits in threes with `mark` between them, as in 12,345,678.
bool is_grouped(std::string_view whole, char mark) {
  if (whole.size() % 4 == 0 || whole.size() < 5 || whole.front() == '0') return false;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    const bool between = (whole.size() - i) % 4 == 0;
    if (between ? whole[i] != mark : kDigits.find(whole[i]) == std::string_view::npos) return false;
  }
  return true;
}

std::string with_marks_for_spaces(std::string_view cell, char mark) {
  std::string marked(cell);
  for (const std::string_view space : {"\u00A0", "\u202F"}) {
    for (std::size_t at = 0; (at = marked.find(space, at)) != marked.npos;) {
      marked.replace(at, space.size(), 1, mark);
    }
  }
  return marked;
}

std::optional<CsvNumber> plain_number(std::string_view digits) {
  CsvNumber number;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), number.real);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  std::int64_t whole = 0;
  const auto exact = std::from_chars(digits.begin(), digits.end(), whole);
  if (exact.ec == std::errc() && exact.ptr == digits.end()) {
    number.integer = whole;
  } else if (std::abs(number.real) <= 0x1p53 && number.real == std::trunc(number.real)) {
    number.integer = static_cast<std::int64_t>(number.real);
  }
  return number;
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const auto is_plain = [](char letter) { return letter > ' ' && letter <= '~'; };
  if (text.empty() || (is_plain(text.front()) && is_plain(text.back()))) return text;
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : kSpaces) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::string CsvCell::text() const {
  if (!quoted) return std::string(raw);
  std::string result;
  for (std::size_t i = 0; i < raw.size(); ++i) {
    if (raw[i] == '"' || raw.substr(i).starts_with("\r\n")) ++i;
    result += raw[i];
  }
  return result;
}

std::size_t CsvRow::span() const {
  std::size_t count = cells.size();
  while (count > 0 && cells[count - 1].raw.empty()) --count;
  return count;
}

void CsvRow::refuse(std::size_t column, std::string_view fault) const {
  fail<FileError>("line {}, column {}: {}", line, column + 1, fault);
}

bool CsvScanner::ends_cell(char letter) const {
  return letter == delimiter_ || is_line_end(letter);
}

void CsvScanner::skip_spaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
}

/// Nothing if the quotes do not enclose the whole cell, and so are part of its text.
std::optional<CsvCell> CsvScanner::quoted_cell(const CsvRow& row) {
  if (!quoting_ || !rest_.starts_with('"')) return std::nullopt;
  std::size_t end = rest_.find('"', 1);
  while (end != rest_.npos && rest_.substr(end).starts_with("\"\"")) end = rest_.find('"', end + 2);
  if (end == rest_.npos) {
    if (!strict_) return std::nullopt;
    row.refuse(row.cells.size(),
               "a quote is never closed. If it is text, double it and put the cell in quotes, or "
               "in C++ set quoting to false.");
  }
  std::string_view after = rest_.substr(end + 1);
  if (delimiter_ != ' ') skip_spaces(after);
  if (!after.empty() && !ends_cell(after.front())) return std::nullopt;
  const CsvCell cell{rest_.substr(1, end - 1), true};
  for (std::string_view inner = rest_.substr(0, end + 1); take_line(inner), !inner.empty();)
    ++line_;
  rest_ = after;
  return cell;
}

CsvCell CsvScanner::plain_cell() {
  const auto end = std::find_if(rest_.begin(), rest_.end(), [&](char c) { return ends_cell(c); });
  const std::string_view cell(rest_.begin(), end);
  rest_.remove_prefix(cell.size());
  return {trimmed(cell)};
}

bool CsvScanner::next(CsvRow& row) {
  for (row.follows_blank = false; !rest_.empty(); row.follows_blank = true) {
    row.cells.clear();
    row.line = line_;
    for (bool more = true; more;) {
      skip_spaces(rest_);
      const std::optional<CsvCell> quoted = quoted_cell(row);
      row.cells.push_back(quoted ? *quoted : plain_cell());
      more = !rest_.empty() && !is_line_end(rest_.front());
      if (more) rest_.remove_prefix(1);
    }
    take_line(rest_);
    ++line_;
    // A lone "" is how a table of one column writes an empty cell.
    if (row.span() > 0 || (row.cells.size() == 1 && row.cells.front().quoted)) return true;
  }
  return false;
}

std::optional<CsvNumber> number_in(std::string_view cell, char decimal) {
  cell = trimmed(cell);
  if (decimal == '.') {
    if (const std::optional<CsvNumber> number = plain_number(cell)) return number;
  }
  std::string digits;
  if (cell.starts_with(kMinusSign) || cell.starts_with('-')) digits = "-";
  if (!digits.empty() || cell.starts_with('+')) {
    cell.remove_prefix(cell.starts_with(kMinusSign) ? kMinusSign.size() : 1);
    if (cell.starts_with('-')) return std::nullopt;
  } else if (const std::string word = lower_case(std::string(cell));
             word == "true" || word == "false") {
    return plain_number(word == "true" ? "1" : "0");
  }
  const char group = decimal == '.' ? ',' : '.';
  const std::string marked =
      cell.find(group) == cell.npos ? with_marks_for_spaces(cell, group) : std::string(cell);
  cell = marked;
  const std::string_view whole = cell.substr(0, cell.find(decimal));
  if (const std::size_t last = cell.rfind(group); last != cell.npos) {
    if (last >= whole.size() || !is_grouped(whole, group)) return std::nullopt;
  }
  for (const char letter : cell) {
    if (letter != group) digits += letter == decimal ? '.' : letter;
  }
  return plain_number(digits);
}

std::optional<NumberStyle> style_of(std::string_view cell) {
  const bool has_point = cell.find('.') != cell.npos, has_comma = cell.find(',') != cell.npos;
  const bool by_point = number_in(cell, '.').has_value();
  if (!has_point && !has_comma) return by_point ? std::optional(NumberStyle()) : std::nullopt;
  const bool by_comma = number_in(cell, ',').has_value();
  if (by_point && by_comma) return NumberStyle{.doubtful = has_point ? '.' : ','};
  if (by_point) return NumberStyle{.decimal = '.', .grouped = has_comma};
  if (by_comma) return NumberStyle{.decimal = ',', .grouped = has_point};
  return std::nullopt;
}

bool is_missing(std::string_view cell) {
  constexpr std::string_view kWords[] = {"", "na", "n/a", "#n/a", "<na>", "null", "none", "?", "-"};
  return std::find(std::begin(kWords), std::end(kWords), lower_case(std::string(trimmed(cell)))) !=
         std::end(kWords);
}

}  // namespace cornu::internal
