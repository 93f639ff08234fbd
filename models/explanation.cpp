#include <cornu/models/explanation.h>

#include <algorithm>
#include <ostream>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plain_text.h>

namespace cornu {

namespace {

using Line = std::vector<std::string>;

/// "40", or "28 cudnn, 12 fused".
std::string batches_text(const std::vector<Explanation::BatchCount>& batches) {
  if (batches.size() == 1) return std::to_string(batches.front().count);
  std::vector<std::string> parts;
  parts.reserve(batches.size());
  for (const auto& [path, count] : batches) parts.push_back(internal::text("{} {}", count, path));
  return internal::join(parts);
}

std::vector<Line> lines_of(const std::vector<Explanation::Row>& rows) {
  const bool counted = std::any_of(
      rows.begin(), rows.end(), [](const Explanation::Row& row) { return !row.batches.empty(); });
  std::vector<Line> lines;
  const auto add = [&](Line line) {
    if (!counted) line.erase(line.end() - 2);
    for (std::string& cell : line) cell = internal::plain_text(cell);
    lines.push_back(std::move(line));
  };
  add({"layer", "device", "path", "batches", "why not faster"});
  for (const Explanation::Row& row : rows) {
    add({row.layer, to_string(row.device), to_string(row.path), batches_text(row.batches),
         row.reasons.empty() ? "" : row.reasons.front()});
    for (std::size_t i = 1; i < row.reasons.size(); ++i) add({"", "", "", "", row.reasons[i]});
  }
  return lines;
}

}  // namespace

std::string to_string(const Explanation& explanation) {
  if (explanation.rows.empty()) return "The model has no recurrent layer, so no path to choose.\n";
  const std::vector<Line> lines = lines_of(explanation.rows);
  std::vector<std::size_t> widths(lines.front().size());
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) widths[i] = std::max(widths[i], line[i].size());
  }
  std::string table;
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      table.append(line[i]).append(widths[i] - line[i].size() + 2, ' ');
    }
    table.erase(table.find_last_not_of(' ') + 1).push_back('\n');
  }
  for (const std::string& assumption : explanation.assumptions)
    table.append(internal::plain_text(assumption)) += '\n';
  return table;
}

std::ostream& operator<<(std::ostream& stream, const Explanation& explanation) {
  return stream << to_string(explanation);
}

}  // namespace cornu
