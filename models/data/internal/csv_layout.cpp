#include <cornu/models/data/internal/csv_layout.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/models/data/internal/mapped_file.h>
#include <cornu/models/saving/internal/file_errors.h>

namespace cornu::internal {
namespace {

using Rows = std::vector<CsvRow>;

constexpr std::size_t kRowsLookedAt = 200;

Rows first_rows(CsvScanner scanner) {
  scanner.overlook_open_quotes();
  Rows rows;
  for (CsvRow row; rows.size() < kRowsLookedAt && scanner.next(row);) rows.push_back(row);
  return rows;
}

/// How many cells the table's rows have. Titles come first, so the last rows count most.
std::size_t usual_cell_count(const Rows& rows) {
  if (rows.empty()) return 0;
  std::size_t usual = rows.back().cells.size();
  if (rows.size() > 1 && rows[rows.size() - 2].cells.size() == usual && usual > 1) return usual;
  std::map<std::size_t, int> votes;
  for (const CsvRow& row : rows) ++votes[row.cells.size()];
  for (const auto& [count, number] : votes) {
    if (number > votes.at(usual)) usual = count;
  }
  return usual;
}

/// How many rows have the usual cells, and no quotes left over. Nothing if they make no table.
std::optional<std::size_t> tidy_rows(const Rows& rows) {
  constexpr std::size_t kLongestTitle = 30;
  const std::size_t usual = usual_cell_count(rows);
  const auto has_quote = [](const CsvCell& cell) {
    return !cell.quoted && cell.raw.find('"') != cell.raw.npos;
  };
  std::size_t even = 0, tidy = 0;
  for (const CsvRow& row : rows) {
    if (row.cells.size() != usual) continue;
    ++even;
    if (std::none_of(row.cells.begin(), row.cells.end(), has_quote)) ++tidy;
  }
  if (usual < 2 || even * 2 + kLongestTitle < rows.size()) return std::nullopt;
  return tidy;
}

CsvScanner scanner_for(std::string_view content, const CsvOptions& options) {
  std::int64_t line = 1;
  for (; line <= options.skip_lines && !content.empty(); ++line) take_line(content);
  std::optional<char> given = options.delimiter;
  // Excel's way to name the delimiter.
  std::string_view rest = content;
  if (const std::string_view first = take_line(rest);
      first.size() == 5 && first.starts_with("sep=")) {
    given = given.value_or(first.back());
    content = rest;
    ++line;
  }
  if (given) return {content, line, *given, options.quoting};
  // A comma may be part of a number and a space part of a date, so those come last.
  std::vector<std::pair<CsvScanner, std::size_t>> candidates;
  std::size_t most = 0;
  for (const char delimiter : std::string_view("\t;|, ")) {
    if (delimiter == options.decimal || (delimiter == ' ' && options.dtype == DType::string))
      continue;
    const CsvScanner scanner(content, line, delimiter, options.quoting);
    if (const std::optional<std::size_t> count = tidy_rows(first_rows(scanner))) {
      candidates.emplace_back(scanner, *count);
      most = std::max(most, *count);
    }
  }
  for (const auto& [scanner, count] : candidates) {
    if (count == most || count * 2 > most) return scanner;
  }
  // One column. Among numbers with no name above them, a stray comma is no decimal mark.
  const CsvScanner lines(content, line, '\n', options.quoting);
  const Rows rows = first_rows(lines);
  const bool has_name = !rows.empty() && !style_of(rows.front().cells.front().raw);
  if (has_name || options.dtype == DType::string || options.decimal == ',') return lines;
  return {content, line, ',', options.quoting};
}

bool is_number(const CsvCell& cell) { return style_of(cell.raw).has_value(); }

bool has_numbers(const CsvRow& row) {
  return std::any_of(row.cells.begin(), row.cells.end(), is_number);
}

/// Whether it has a value in every column. A header may lack a name for a column of row labels.
bool is_full(const CsvRow& row, std::size_t width) {
  return row.span() == width && std::none_of(row.cells.begin() + 1, row.cells.begin() + width,
                                             [](const CsvCell& cell) { return cell.raw.empty(); });
}

/// Whether it could be a number gone wrong, or one that is missing.
bool resembles_value(const CsvCell& cell) {
  const std::string_view raw = cell.raw;
  return is_missing(raw) || (raw.starts_with('#') && raw.find_first_of("!?") != raw.npos) ||
         style_of(raw.substr(0, 1)) || style_of(raw.substr(raw.rfind(' ') + 1)) ||
         raw.starts_with("\xEF\xBC");  // Full-width digits.
}

/// Whether its cells from `first` on count up from `start`, as years do, or pandas's default names.
bool counts_columns(const CsvRow& row, std::size_t first, std::size_t width,
                    std::uint64_t start = 0) {
  for (std::size_t i = first; i < width; ++i) {
    if (row.cells[i].raw != std::to_string(start + i - first)) return false;
  }
  return width > 1;
}

bool could_be_header(const CsvRow& row, std::size_t width) {
  if (!is_full(row, width)) return false;
  if (row.cells[0].raw.empty() && counts_columns(row, 1, width)) return true;
  const auto is_gap = [](const CsvCell& cell) { return is_missing(cell.raw); };
  return !has_numbers(row) && !std::all_of(row.cells.begin(), row.cells.end(), is_gap);
}

/// What comes before the data.
struct Preamble {
  std::size_t rows = 0;
  bool ends_in_header = false;
};

void refuse_numbered_header(const Rows& rows, std::size_t first, std::size_t width) {
  if (rows.size() < first + 3 || !is_full(rows[first], width)) return;
  const std::uint64_t start =
      number_in(rows[first].cells[0].raw, '.').value_or(CsvNumber()).integer.value_or(0);
  if (!counts_columns(rows[first], 0, width, start)) return;
  const auto has_fraction = [](const CsvCell& cell) {
    return cell.raw.find_first_of(".,") != cell.raw.npos;
  };
  for (std::size_t i = first + 1; i < rows.size(); ++i) {
    if (!std::all_of(rows[i].cells.begin(), rows[i].cells.end(), has_fraction)) return;
  }
  rows[first].refuse(
      0, text("{}, {}... may be the names of the columns or their first values. Give the "
              "columns real names, or in C++ set header.",
              start, start + 1));
}

Preamble guess_preamble(const Rows& rows, std::size_t width, bool header_allowed) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (!could_be_header(rows[i], width)) {
      if (rows[i].span() == width && has_numbers(rows[i])) break;
      continue;
    }
    if (!header_allowed) return {i, false};
    // A title may fill a narrow table's width.
    std::size_t next = i + 1;
    while (next < rows.size() && rows[next].span() == 0) ++next;
    const bool is_title =
        next < rows.size() && could_be_header(rows[next], width) &&
        (width == 1 ? !resembles_value(rows[next].cells[0]) : rows[next].follows_blank);
    if (!is_title) return {i + 1, true};
  }
  const auto is_data = [&](const CsvRow& row) {
    return has_numbers(row) || is_missing(row.cells[0].raw);
  };
  const std::size_t first = std::find_if(rows.begin(), rows.end(), is_data) - rows.begin();
  if (first > 0 && first < rows.size() && !rows[first].follows_blank) {
    const CsvRow& above = rows[first - 1];
    if (above.span() > 1 && above.cells.size() < width) {
      above.refuse(above.span(),
                   text("the header has {} names, but the rows have {} cells. Numbers "
                        "with decimal commas need quotes, or another delimiter.",
                        above.span(), width));
    }
  }
  if (header_allowed) refuse_numbered_header(rows, first, width);
  return {first == rows.size() ? 0 : first, false};
}

/// For comparing names. NumPy puts a # before its header.
std::string plain_name(std::string_view name) {
  name = trimmed(name);
  return lower_case(std::string(trimmed(name.substr(name.starts_with('#') ? 1 : 0))));
}

std::vector<std::size_t> cells_named(const CsvRow& row, const std::string& name) {
  std::vector<std::size_t> alike, same;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    if (plain_name(row.cells[i].text()) == plain_name(name)) alike.push_back(i);
    if (row.cells[i].text() == name) same.push_back(i);
  }
  return same.empty() ? alike : same;
}

Preamble find_preamble(const Rows& rows, std::size_t width, const CsvOptions& options) {
  for (const auto* list : {&options.columns, &options.exclude}) {
    for (const CsvColumn& column : *list) {
      if (column.position) continue;
      for (std::size_t i = 0; i < rows.size(); ++i) {
        const bool is_wide = rows[i].span() * 2 > width;
        if (is_wide && !cells_named(rows[i], column.name).empty()) return {i + 1, true};
      }
      // For the error that follows.
      const Preamble guessed = guess_preamble(rows, width, true);
      return guessed.ends_in_header && options.dtype != DType::string ? guessed : Preamble{1, true};
    }
  }
  if (options.header == true) {
    const auto full = std::find_if(rows.begin(), rows.end(),
                                   [&](const CsvRow& row) { return is_full(row, width); });
    return {full == rows.end() ? 1 : static_cast<std::size_t>(full - rows.begin()) + 1, true};
  }
  if (options.dtype == DType::string) return {};
  return guess_preamble(rows, width, !options.header.has_value());
}

std::size_t position_of(const CsvColumn& column, const CsvRow& header, std::size_t width) {
  const auto count = static_cast<std::int64_t>(width);
  if (const std::optional<std::int64_t> at = column.position) {
    if (*at < -count || *at >= count) {
      fail<FileError>("it has {} columns, so none is at position {}, counting from 0.", width, *at);
    }
    return *at < 0 ? *at + count : *at;
  }
  const std::vector<std::size_t> found = cells_named(header, column.name);
  if (found.size() > 1)
    header.refuse(found[1], text("{} names two columns.", excerpt(column.name)));
  if (found.size() == 1) {
    if (header.cells.size() >= width && header.span() <= width) return found.front();
    header.refuse(found.front(), text("the header has {} names for {} columns, so it does not say "
                                      "which is which. Choose by position.",
                                      header.span(), width));
  }
  std::vector<std::string> names;
  names.reserve(header.span());
  for (std::size_t i = 0; i < header.span(); ++i) names.push_back(excerpt(header.cells[i].text()));
  fail<FileError>("it has no column {}. Line {} has {}.", excerpt(column.name), header.line,
                  join(names));
}

/// One name above rows like 1,5 may head a column of decimals, or be the title of two of integers.
void refuse_split_numbers(const Rows& rows, const Preamble& preamble, char delimiter) {
  if (preamble.rows == 0 || preamble.rows >= rows.size() || (delimiter != ',' && delimiter != ' '))
    return;
  if (rows[preamble.rows - 1].cells.size() != 1) return;
  for (std::size_t i = preamble.rows; i < rows.size(); ++i) {
    const std::vector<CsvCell>& cells = rows[i].cells;
    if (cells.size() > 2 || cells[0].raw.find('.') != std::string_view::npos) return;
    if (cells.size() == 2 && !number_in(text("0,{}", cells[1].raw), ',')) return;
  }
  rows[preamble.rows].refuse(
      0,
      "this may be one number with a decimal comma or grouped digits, or two numbers. Begin "
      "the file with the line sep=; or sep=, or in C++ set decimal or delimiter.");
}

/// The columns that are read may give no sign of a header, if they hold text or have numbers for
/// names. Another may: by a word above its numbers.
void refuse_hidden_header(const Rows& rows, std::size_t first, const CsvLayout& layout) {
  if (rows.size() < first + 2) return;
  for (std::size_t column = 0; column < std::min(rows[first].span(), layout.width); ++column) {
    const CsvCell& top = rows[first].cells[column];
    const bool is_read = std::count(layout.columns.begin(), layout.columns.end(), column) > 0;
    const auto has_number = [&](const CsvRow& row) {
      return column < row.cells.size() && is_number(row.cells[column]);
    };
    if (is_read || is_number(top) || is_missing(top.raw) ||
        !std::all_of(rows.begin() + static_cast<std::ptrdiff_t>(first) + 1, rows.end(), has_number))
      continue;
    rows[first].refuse(column, text("{} stands above numbers, so this line may be a header. Choose "
                                    "a column by name, remove the line, or in C++ set header.",
                                    excerpt(top.raw)));
  }
}

/// In a table of text alone, the one sign of a header is a single word above phrases.
void refuse_word_above_phrases(const Rows& rows, std::size_t first, const CsvLayout& layout) {
  for (const std::size_t column : layout.columns) {
    const auto has_phrase = [&](const CsvRow& row) {
      return column < row.cells.size() && row.cells[column].raw.find(' ') != std::string_view::npos;
    };
    const std::size_t below = rows.size() - std::min(rows.size(), first + 1);
    if (below < 2 || column >= rows[first].cells.size() || has_phrase(rows[first])) continue;
    const std::size_t phrases =
        std::count_if(rows.end() - static_cast<std::ptrdiff_t>(below), rows.end(), has_phrase);
    if (rows[first].cells[column].raw.empty() || 4 * phrases < 3 * below) continue;
    rows[first].refuse(column,
                       text("{} is one word above phrases, so this line may be a header. "
                            "Choose the column by name, remove the line, or in C++ set header.",
                            excerpt(rows[first].cells[column].raw)));
  }
}

}  // namespace

CsvLayout find_layout(std::string_view content, const CsvOptions& options) {
  CsvLayout layout{scanner_for(content, options)};
  const Rows rows = first_rows(layout.rows);
  if (rows.empty()) fail<FileError>("it has no rows.");
  const std::size_t usual = usual_cell_count(rows);
  layout.width = 1;
  for (const CsvRow& row : rows) {
    if (row.cells.size() == usual) layout.width = std::max(layout.width, row.span());
  }
  const Preamble preamble = find_preamble(rows, layout.width, options);
  if (!options.delimiter && !content.starts_with("sep=") && layout.width == 2) {
    refuse_split_numbers(rows, preamble, layout.rows.delimiter());
  }
  CsvRow header;
  for (std::size_t i = 0; i < preamble.rows; ++i) layout.rows.next(header);
  // Between spaces, NumPy's # is a cell of its own.
  if (header.span() == layout.width + 1 && header.cells[0].raw == "#")
    header.cells.erase(header.cells.begin());

  for (const CsvColumn& column : options.columns) {
    layout.columns.push_back(position_of(column, header, layout.width));
  }
  if (options.columns.empty()) {
    // pandas and R put row labels first, under no name.
    const bool labelled =
        preamble.ends_in_header && layout.width > 1 && header.cells[0].raw.empty();
    for (std::size_t i = labelled ? 1 : 0; i < layout.width; ++i) layout.columns.push_back(i);
  }
  for (const CsvColumn& column : options.exclude) {
    std::erase(layout.columns, position_of(column, header, layout.width));
  }
  if (layout.columns.empty()) fail<FileError>("no column is left to read.");
  if (!options.header && !preamble.ends_in_header) {
    refuse_hidden_header(rows, preamble.rows, layout);
    if (options.dtype == DType::string) refuse_word_above_phrases(rows, preamble.rows, layout);
  }
  return layout;
}

}  // namespace cornu::internal
