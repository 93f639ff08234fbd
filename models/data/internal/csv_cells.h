#pragma once

// The small parts of a CSV file: rows, cells and the numbers in them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace cornu::internal {

struct CsvCell {
  /// Without the quotes or the spaces around it.
  std::string_view raw;
  bool quoted = false;

  /// With doubled quotes made single, and every line end a line feed.
  std::string text() const;
};

struct CsvRow {
  std::vector<CsvCell> cells;
  /// Where it begins, from 1.
  std::int64_t line = 0;
  bool follows_blank = false;

  /// The number of cells up to the last that holds something.
  std::size_t span() const;
  [[noreturn]] void refuse(std::size_t column, std::string_view fault) const;
};

/// Cuts text into rows. A copy goes on from the same place.
class CsvScanner {
 public:
  /// With the delimiter '\n', each line is one cell.
  CsvScanner(std::string_view text, std::int64_t first_line, char delimiter, bool quoting)
      : rest_(text), line_(first_line), delimiter_(delimiter), quoting_(quoting) {}

  /// Reads the next row that is not blank. False at the end.
  bool next(CsvRow& row);
  char delimiter() const { return delimiter_; }
  /// From now on a quote that is never closed is text. With a wrong delimiter there may be many.
  void overlook_open_quotes() { strict_ = false; }

 private:
  static void skip_spaces(std::string_view& text);
  bool ends_cell(char letter) const;
  std::optional<CsvCell> quoted_cell(const CsvRow& row);
  CsvCell plain_cell();

  std::string_view rest_;
  std::int64_t line_;
  char delimiter_;
  bool quoting_;
  bool strict_ = true;
};

/// Less the spaces around it, unbreakable ones too.
std::string_view trimmed(std::string_view text);

/// How a cell that holds a number writes it.
struct NumberStyle {
  /// The decimal mark that it shows to be in use, or else 0.
  char decimal = 0;
  /// The mark in one like 1,234, which may be either kind, or else 0.
  char doubtful = 0;
  bool grouped = false;
};
/// Nothing if `cell` is no number in any style.
std::optional<NumberStyle> style_of(std::string_view cell);

struct CsvNumber {
  double real = 0;
  /// With all its 64 bits, if it is whole and has no more.
  std::optional<std::int64_t> integer;
};
/// The other mark, or an unbreakable space, may group thousands. TRUE and FALSE are 1 and 0.
std::optional<CsvNumber> number_in(std::string_view cell, char decimal);

/// Whether it is empty, or says that a value is not available.
bool is_missing(std::string_view cell);

}  // namespace cornu::internal
