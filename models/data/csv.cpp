#include <cornu/models/data/csv.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/utf8.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/strings.h>
#include <cornu/models/data/internal/csv_layout.h>
#include <cornu/models/data/internal/mapped_file.h>
#include <cornu/models/saving/internal/atomic_file.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/raw_tensor.h>

namespace cornu {

using namespace internal;

namespace {

void check_delimiter(char delimiter) {
  if (std::string_view("\"\r\n.+-0123456789").find(delimiter) != std::string_view::npos) {
    fail("A CSV delimiter cannot be {}.", excerpt({&delimiter, 1}));
  }
}

void check_options(const CsvOptions& options) {
  check_delimiter(options.delimiter.value_or(','));
  if (const char mark = options.decimal.value_or('.'); mark != '.' && mark != ',') {
    fail("decimal must be '.' or ',', but is {}.", excerpt({&mark, 1}));
  }
  if (options.skip_lines < 0) fail("skip_lines must be at least 0, but is {}.", options.skip_lines);
  if (options.dtype == DType::string && options.missing_value) {
    fail("missing_value is for numbers. Among strings an empty cell is the empty string.");
  }
  for (const auto* list : {&options.columns, &options.exclude}) {
    for (const CsvColumn& column : *list) {
      if (column.position || options.header.value_or(true)) continue;
      fail("With no header there is no column \"{}\". Give its position.", column.name);
    }
  }
}

/// Calls `visit(row, column)` for each wanted cell, and gives the last row.
template <class Visit>
CsvRow for_each_cell(const CsvLayout& layout, const Visit& visit) {
  CsvScanner scanner = layout.rows;
  CsvRow row, last;
  while (scanner.next(row)) {
    if (row.cells.size() < layout.width || row.span() > layout.width) {
      const std::size_t count = std::min(row.cells.size(), std::max(row.span(), layout.width));
      row.refuse(std::min(count, layout.width),
                 text("the row that begins {} has {} cells, but the table has {}. A cell that "
                      "holds the delimiter needs quotes.",
                      excerpt(row.cells[0].raw), count, layout.width));
    }
    for (const std::size_t column : layout.columns) visit(row, column);
    std::swap(row, last);
  }
  if (last.cells.empty()) fail<FileError>("it has a header, but no rows of data.");
  return last;
}

/// The decimal mark. Guessing wrong would make a number a thousand times too large or too small.
char decimal_mark(const CsvLayout& layout) {
  char mark = 0;
  bool grouped = false;
  for_each_cell(layout, [&](const CsvRow& row, std::size_t column) {
    const std::string_view cell = row.cells[column].raw;
    if (cell.find(',') == cell.npos && (mark == '.' || cell.find('.') == cell.npos)) return;
    const NumberStyle style = style_of(cell).value_or(NumberStyle());
    if (mark == 0) mark = style.decimal;
    grouped = grouped || style.grouped;
  });
  // Where semicolons are the custom, so are decimal commas.
  if (mark == 0 && layout.rows.delimiter() != ';') mark = '.';
  for_each_cell(layout, [&](const CsvRow& row, std::size_t column) {
    const std::string_view cell = row.cells[column].raw;
    if (grouped || (mark != 0 && cell.find(mark == '.' ? ',' : '.') == cell.npos)) return;
    if (style_of(cell).value_or(NumberStyle()).doubtful == 0) return;
    row.refuse(column, text("{} may have a decimal mark or a mark between thousands. Save the "
                            "numbers with more digits or without grouping, or in C++ set decimal.",
                            excerpt(cell)));
  });
  return mark == 0 ? '.' : mark;
}

CsvNumber number_at(const CsvRow& row, std::size_t column, char decimal,
                    const CsvOptions& options) {
  const std::string_view cell = row.cells[column].raw;
  if (const std::optional<CsvNumber> number = number_in(cell, decimal)) return *number;
  if (is_missing(cell)) {
    if (!options.missing_value) {
      row.refuse(column, text("a value is missing ({}). Fill it in, or in C++ set missing_value.",
                              excerpt(cell)));
    }
    return number_in(text("{}", options.missing_value.value_or(0)), '.').value_or(CsvNumber());
  }
  if (style_of(cell)) {
    row.refuse(column,
               text("{} does not have the table's decimal mark, '{}'.", excerpt(cell), decimal));
  }
  row.refuse(column,
             text("{} is not a number. Mend it, or if the column is text, choose the others.",
                  excerpt(cell)));
}

bool fits(const CsvNumber& number, DType dtype) {
  if (is_floating(dtype)) {
    const double most = dtype == DType::float16 ? 65504 : std::numeric_limits<float>::max();
    return dtype == DType::float64 || !std::isfinite(number.real) ||
           std::abs(number.real) < most * (1 + 0x1p-25);
  }
  if (!number.integer) return false;
  if (dtype == DType::int32) return std::in_range<std::int32_t>(*number.integer);
  const std::int64_t most = dtype == DType::uint8 ? 255 : 1;
  return dtype == DType::int64 || (*number.integer >= 0 && *number.integer <= most);
}

/// A label in a column that is left out is all that tells a row of totals from a sample.
void refuse_totals(const CsvRow& last) {
  constexpr std::string_view kLabels[] = {"total", "totals", "grand total", "sum",
                                          "summe", "gesamt", "average",     "mean"};
  for (std::size_t column = 0; column < last.cells.size(); ++column) {
    std::string label = lower_case(last.cells[column].text());
    if (label.ends_with(':')) label.pop_back();
    if (std::find(std::begin(kLabels), std::end(kLabels), label) == std::end(kLabels)) continue;
    last.refuse(column, text("{} marks a row of totals, which is no sample. Remove the row.",
                             excerpt(last.cells[column].raw)));
  }
}

Tensor read_numbers(const CsvLayout& layout, const CsvOptions& options) {
  const char decimal = options.decimal ? *options.decimal : decimal_mark(layout);
  std::vector<double> reals;
  std::vector<std::int64_t> integers;
  refuse_totals(for_each_cell(layout, [&](const CsvRow& row, std::size_t column) {
    const CsvNumber number = number_at(row, column, decimal, options);
    if (!fits(number, options.dtype)) {
      row.refuse(column, text("{} does not fit {}.", number.real, options.dtype));
    }
    if (is_floating(options.dtype)) {
      reals.push_back(number.real);
    } else {
      integers.push_back(number.integer.value_or(0));
    }
  }));
  const std::size_t width = layout.columns.size();
  const Shape shape{(reals.size() + integers.size()) / width, width};
  const Tensor wide =
      reals.empty() ? Tensor::wrap(integers.data(), shape) : Tensor::wrap(reals.data(), shape);
  return wide.dtype() == options.dtype ? wide.clone() : cast(wide, options.dtype);
}

Tensor read_strings(const CsvLayout& layout) {
  std::vector<std::string> cells;
  for_each_cell(layout, [&](const CsvRow& row, std::size_t column) {
    if (!is_utf8(cells.emplace_back(row.cells[column].text()))) {
      row.refuse(column,
                 text("{} is not UTF-8. Save the file in that encoding.", excerpt(cells.back())));
    }
  });
  const Shape shape{cells.size() / layout.columns.size(), layout.columns.size()};
  return string_tensor(std::move(cells), shape);
}

/// In quotes wherever a reader might take it otherwise.
std::string cell_for(const std::string& value, char delimiter) {
  if (!value.empty() && trimmed(value) == value && value.find(delimiter) == value.npos &&
      value.find_first_of("\"\r\n\t,;|") == value.npos) {
    return value;
  }
  std::string cell = "\"";
  for (const char letter : value) cell.append(letter == '"' ? 2 : 1, letter);
  return cell + '"';
}

template <class T>
void add_numbers(const Tensor& row, std::vector<std::string>& cells) {
  for (const T value : row.to_vector<T>()) cells.push_back(text("{}", value));
}

std::vector<std::string> cells_of(const Tensor& row, char delimiter) {
  std::vector<std::string> cells;
  if (row.dtype() == DType::string) {
    for (const std::string& value : to_strings(row)) cells.push_back(cell_for(value, delimiter));
  } else if (row.dtype() == DType::float64) {
    add_numbers<double>(row, cells);
  } else if (is_floating(row.dtype())) {
    add_numbers<float>(row, cells);
  } else {
    add_numbers<std::int64_t>(row, cells);
  }
  return cells;
}

}  // namespace

Tensor load_csv(const FilePath& path, const CsvOptions& options) {
  check_options(options);
  Tensor table;
  while_loading(path.string(), [&] {
    const TextFile file(path.string(), "CSV");
    const CsvLayout layout = find_layout(file.text(), options);
    table = options.dtype == DType::string ? read_strings(layout) : read_numbers(layout, options);
  });
  return table;
}

void save_csv(const FilePath& path, const Tensor& tensor, const SaveCsvOptions& options) {
  check_delimiter(options.delimiter);
  while_saving(path.string(), [&] {
    const Tensor values = contiguous_on_host(tensor.rank() == 0 ? tensor[kNewAxis] : tensor);
    const std::int64_t width = values.shape().without(0).count();
    if (!options.header.empty() && std::ssize(options.header) != width) {
      fail<ShapeError>("the header has {} names, but a tensor of shape {} has {} columns.",
                       options.header.size(), tensor.shape(), width);
    }
    AtomicFile file(path.string());
    std::string pending;
    const auto add_line = [&](const Tensor& row) {
      pending += join(cells_of(row, options.delimiter), {&options.delimiter, 1}) + '\n';
      if (pending.size() > std::size_t{1} << 16) file.write(std::exchange(pending, {}));
    };
    if (!options.header.empty()) add_line(string_tensor(options.header));
    for (std::int64_t row = 0; row < values.shape().front(); ++row) add_line(values[row]);
    file.write(pending);
    file.commit();
  });
}

}  // namespace cornu
