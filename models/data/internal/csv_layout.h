#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include <cornu/models/data/csv.h>
#include <cornu/models/data/internal/csv_cells.h>

namespace cornu::internal {

/// Where the table lies in a CSV file.
struct CsvLayout {
  /// At the first row of data.
  CsvScanner rows;
  /// The number of columns, less any empty ones at the end.
  std::size_t width = 0;
  /// The positions of those that are wanted.
  std::vector<std::size_t> columns = {};
};

/// Finds the delimiter, the title and the header. No row that could be data is passed over.
CsvLayout find_layout(std::string_view content, const CsvOptions& options);

}  // namespace cornu::internal
