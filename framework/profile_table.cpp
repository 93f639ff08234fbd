// A profile as text for people.

#include <algorithm>
#include <array>
#include <map>
#include <ostream>
#include <set>
#include <tuple>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plain_text.h>
#include <cornu/framework/internal/profile_words.h>
#include <cornu/framework/profiler.h>

namespace cornu {

using internal::text;

namespace {

constexpr std::size_t kMostOps = 15;

using Line = std::vector<std::string>;

/// Rows that share a line.
struct Sum {
  const Profile::Row* first = nullptr;
  std::set<Path> paths = {};
  // Forward, then backward.
  std::array<std::int64_t, 2> calls = {};
  std::array<double, 2> seconds = {};

  void add(const Profile::Row& row) {
    if (row.path) paths.insert(*row.path);
    calls[row.backward] += row.calls;
    seconds[row.backward] += row.seconds;
  }
  double total() const { return seconds[0] + seconds[1]; }
};

/// In the order of the rows.
std::vector<Sum> sums_of(const Profile& profile, bool by_op) {
  using Key = std::tuple<Profile::Part, std::string_view, std::string_view, std::optional<Path>>;
  std::map<Key, std::size_t> places;
  std::vector<Sum> sums;
  for (const Profile::Row& row : profile.rows) {
    const Key key = by_op ? Key{row.part, row.layer, row.op, row.path}
                          : Key{row.part, row.layer, {}, std::nullopt};
    const auto [place, is_new] = places.try_emplace(key, sums.size());
    if (is_new) sums.push_back({&row});
    sums[place->second].add(row);
  }
  return sums;
}

std::string paths_of(const Sum& sum) {
  Line names;
  names.reserve(sum.paths.size());
  for (const Path path : sum.paths) names.push_back(to_string(path));
  return internal::join(names);
}

Line with_times(Line line, const Sum& sum, double whole) {
  for (const int pass : {0, 1}) {
    line.push_back(sum.calls[pass] > 0 ? text("{:.3f}", sum.seconds[pass] * 1e3) : "");
  }
  line.push_back(text("{:.1f}%", whole > 0 ? 100 * sum.total() / whole : 0.0));
  return line;
}

/// The first `words` columns are set to the left, and the rest to the right.
std::string laid_out(const std::vector<Line>& lines, std::size_t words) {
  const auto width_of = [](const std::string& cell) -> std::size_t {
    return std::count_if(cell.begin(), cell.end(), [](char c) { return (c & 0xC0) != 0x80; });
  };
  std::vector<std::size_t> widths(lines.front().size());
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i)
      widths[i] = std::max(widths[i], width_of(line[i]));
  }
  std::string table;
  for (const Line& line : lines) {
    for (std::size_t i = 0; i < line.size(); ++i) {
      const std::string space(widths[i] - width_of(line[i]), ' ');
      table +=
          (i < words ? line[i] + space : space + line[i]) + (i + 1 < line.size() ? "  " : "\n");
    }
  }
  return table;
}

std::string table_of_layers(const Profile& profile, const Sum& whole) {
  std::vector<Sum> sums = sums_of(profile, false);
  std::stable_sort(sums.begin(), sums.end(),
                   [](const Sum& a, const Sum& b) { return a.first->part < b.first->part; });
  std::vector<Line> lines{{"layer", "path", "forward ms", "backward ms", "share"}};
  for (const Sum& sum : sums) {
    lines.push_back(
        with_times({internal::owner_of(*sum.first), paths_of(sum)}, sum, whole.total()));
  }
  lines.push_back(with_times({"total", ""}, whole, whole.total()));
  return laid_out(lines, 2);
}

std::string table_of_ops(const Profile& profile, const Sum& whole) {
  std::vector<Sum> sums = sums_of(profile, true);
  std::stable_sort(sums.begin(), sums.end(),
                   [](const Sum& a, const Sum& b) { return a.total() > b.total(); });
  std::vector<Line> lines{{"op", "layer", "path", "calls", "forward ms", "backward ms", "share"}};
  Sum rest;
  for (const Sum& sum : sums) {
    const Profile::Row& row = *sum.first;
    if (lines.size() <= kMostOps) {
      lines.push_back(with_times(
          {row.op.empty() ? "(between ops)" : internal::plain_text(row.op), internal::owner_of(row),
           paths_of(sum), std::to_string(std::max(sum.calls[0], sum.calls[1]))},
          sum, whole.total()));
      continue;
    }
    for (const int pass : {0, 1}) {
      rest.calls[pass] += sum.calls[pass];
      rest.seconds[pass] += sum.seconds[pass];
    }
  }
  if (sums.size() > kMostOps) {
    lines.push_back(
        with_times({text("({} more)", sums.size() - kMostOps), "", "", ""}, rest, whole.total()));
  }
  return laid_out(lines, 3);
}

}  // namespace

std::string to_string(Profile::Part part) {
  constexpr std::array kNames = {"model", "loss", "metrics", "optimizer", "other"};
  return kNames.at(static_cast<std::size_t>(part));
}

std::string to_string(const Profile& profile) {
  const std::string open = text("The profiler was open for {:.3f} ms", profile.seconds * 1e3);
  if (profile.rows.empty()) return open + ", and nothing ran.\n";
  Sum whole;
  for (const Profile::Row& row : profile.rows) whole.add(row);
  std::string tables =
      table_of_layers(profile, whole) + '\n' + table_of_ops(profile, whole) + '\n' + open + ".\n";
  if (profile.dropped_events > 0 && !profile.events.empty()) {
    tables += internal::cut_notice(profile) + '\n';
  }
  return tables;
}

std::ostream& operator<<(std::ostream& stream, const Profile& profile) {
  return stream << to_string(profile);
}

}  // namespace cornu
