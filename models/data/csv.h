#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <cornu/framework/tensor.h>
#include <cornu/models/file_path.h>

namespace cornu {

/// A column, by its name in the header, in any letter case, or by its position from 0.
struct CsvColumn {
  CsvColumn(std::string title) : name(std::move(title)) {}
  CsvColumn(const char* title) : name(title) {}
  template <std::integral T>
  CsvColumn(T index) : position(static_cast<std::int64_t>(index)) {}

  std::string name;
  /// A negative one counts from the end.
  std::optional<std::int64_t> position;
};

/// The options of load_csv(). What is left unset is worked out from the file. If that cannot be
/// done safely, it is an error.
struct CsvOptions {
  /// The columns to read, in this order. By default all.
  std::vector<CsvColumn> columns = {};
  /// The columns to leave out, such as dates.
  std::vector<CsvColumn> exclude = {};
  /// `DType::string` reads the cells as they are.
  DType dtype = DType::float32;
  /// A space stands for any number of them.
  std::optional<char> delimiter = {};
  /// '.' or ','. The other may then group thousands.
  std::optional<char> decimal = {};
  /// Whether a row of names comes first. Strings are taken to have one only if a column is named.
  std::optional<bool> header = {};
  /// How many lines to pass over before anything else.
  std::int64_t skip_lines = 0;
  /// False if a `"` is text like any other.
  bool quoting = true;
  /// What an empty cell or "NA" stands for. By default it is an error.
  std::optional<double> missing_value = {};
};

/// A table, as a tensor of shape (rows, columns) on the CPU. An error gives the line and column.
Tensor load_csv(const FilePath& path, const CsvOptions& options = {});

/// The options of save_csv().
struct SaveCsvOptions {
  /// A name for each column, or none.
  std::vector<std::string> header = {};
  char delimiter = ',';
};

/// Writes a line for each sample, with all its values, in as many digits as they need. A failure
/// leaves the file that was there whole.
void save_csv(const FilePath& path, const Tensor& tensor, const SaveCsvOptions& options = {});

}  // namespace cornu
