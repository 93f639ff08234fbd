#include <cornu/models/training/history.h>

#include <algorithm>
#include <cmath>
#include <ostream>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plain_text.h>

namespace cornu {

namespace {

[[noreturn]] void refuse_name(std::string_view name, const std::vector<std::string>& known) {
  if (known.empty()) internal::fail("\"{}\" was not measured, nor was anything else.", name);
  internal::fail("\"{}\" was not measured. These were: {}.", name, internal::join(known));
}

std::size_t position_of(std::string_view name, const std::vector<std::string>& names) {
  return std::find(names.begin(), names.end(), name) - names.begin();
}

}  // namespace

double Logs::operator[](std::string_view name) const {
  for (const auto& [known, value] : entries_) {
    if (known == name) return value;
  }
  refuse_name(name, names());
}

bool Logs::contains(std::string_view name) const {
  return std::any_of(begin(), end(), [&](const Entry& entry) { return entry.first == name; });
}

std::vector<std::string> Logs::names() const {
  std::vector<std::string> names;
  names.reserve(size());
  for (const Entry& entry : entries_) names.push_back(entry.first);
  return names;
}

void Logs::set(std::string_view name, double value) {
  for (Entry& entry : entries_) {
    if (entry.first == name) {
      entry.second = value;
      return;
    }
  }
  entries_.emplace_back(name, value);
}

std::string to_string(const Logs& logs) {
  std::vector<std::string> parts;
  for (const auto& [name, value] : logs) {
    const double size = std::abs(value);
    const bool plain = size == 0 || (size >= 1e-3 && size < 1e7);
    const std::string shown = internal::plain_text(name);
    parts.push_back(plain ? fmt::format("{}: {:.4f}", shown, value)
                          : fmt::format("{}: {:.4e}", shown, value));
  }
  return internal::join(parts, " - ");
}

std::ostream& operator<<(std::ostream& stream, const Logs& logs) {
  return stream << to_string(logs);
}

const std::vector<double>& History::operator[](std::string_view name) const& {
  if (!contains(name)) refuse_name(name, names_);
  return series_[position_of(name, names_)];
}

bool History::contains(std::string_view name) const {
  return position_of(name, names_) < names_.size();
}

void History::append(std::int64_t epoch, const Logs& logs) {
  epochs_.push_back(epoch);
  logs_.push_back(logs);
  for (const auto& [name, value] : logs) {
    if (!contains(name)) {
      names_.push_back(name);
      series_.emplace_back();
    }
    series_[position_of(name, names_)].push_back(value);
  }
}

}  // namespace cornu
