#include "history_csv.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <sstream>
#include <vector>

namespace cornu::cli {
namespace {

std::vector<std::string> columns_of(const History& history) {
  std::vector<std::string> columns = history.names();
  std::sort(columns.begin(), columns.end());
  const auto validates = [](const std::string& name) { return name.starts_with("val_"); };
  if (std::none_of(columns.begin(), columns.end(), validates)) {
    const std::size_t count = columns.size();
    for (std::size_t i = 0; i < count; ++i) columns.push_back("val_" + columns[i]);
  }
  return columns;
}

}  // namespace

std::string to_text(double value) {
  if (std::isnan(value)) return "nan";
  std::array<char, 32> buffer{};
  const std::string text(buffer.data(),
                         std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr);
  // As in Python, so that a column of whole numbers still reads as real.
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string to_csv(const History& history) {
  const std::vector<std::string> columns = columns_of(history);
  std::ostringstream csv;
  csv << "epoch";
  for (const std::string& name : columns) {
    if (name.find_first_of(",\"\r\n") == std::string::npos) {
      csv << ',' << name;
    } else {
      csv << ',' << std::quoted(name, '"', '"');
    }
  }
  csv << "\r\n";
  for (std::size_t row = 0; row < history.epochs().size(); ++row) {
    const Logs& logs = history.logs()[row];
    csv << history.epochs()[row];
    for (const std::string& name : columns) {
      csv << ',' << (logs.contains(name) ? to_text(logs[name]) : "NA");
    }
    csv << "\r\n";
  }
  return csv.str();
}

}  // namespace cornu::cli
