#include <cornu/framework/internal/profile_log.h>

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

namespace cornu::internal {

namespace {

using Part = Profile::Part;

double in_seconds(std::int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; }

}  // namespace

ProfileLog::ProfileLog(std::size_t max_events)
    : max_events_(max_events),
      sites_{{Part::model}, {Part::loss}, {Part::metrics}, {Part::optimizer}, {Part::other}} {}

std::uint32_t ProfileLog::site_of(std::string_view name, std::uint32_t caller) {
  if (caller == site_of(Part::other)) caller = site_of(Part::model);
  Site& outer = sites_[caller];
  if (const auto found = outer.sublayers.find(name); found != outer.sublayers.end()) {
    return found->second;
  }
  if (sites_.size() == kMostSites) return caller;
  const auto site = static_cast<std::uint32_t>(sites_.size());
  Site inner{outer.part, outer.layer};
  inner.layer.append(outer.layer.empty() ? "" : "/").append(name);
  sites_.push_back(std::move(inner));
  sites_[caller].sublayers.emplace(name, site);
  return site;
}

std::size_t ProfileLog::row_of(const Call& call) {
  Site& site = sites_[call.origin.site];
  std::optional<Path> path;
  if (call.origin.path != Path::automatic) path = call.origin.path;
  for (const std::size_t index : site.rows) {
    const Profile::Row& row = profile_.rows[index];
    if (row.op == call.op && row.backward == call.backward && row.path == path) return index;
  }
  totals_.push_back({call.start});
  profile_.rows.push_back({site.part, site.layer, std::string(call.op), path, call.backward});
  site.rows.push_back(profile_.rows.size() - 1);
  return site.rows.back();
}

void ProfileLog::add(const Call& call, std::int64_t end, int thread) {
  const std::size_t row = row_of(call);
  ++profile_.rows[row].calls;
  totals_[row].time += end - call.start - call.in_children;
  if (profile_.events.size() < max_events_) {
    profile_.events.push_back({row, thread, in_seconds(call.start), in_seconds(end - call.start)});
  } else {
    ++profile_.dropped_events;
  }
}

Profile ProfileLog::finish(std::int64_t end) && {
  // Rows were made as calls ended, which puts a layer after its ops.
  std::vector<std::size_t> order(totals_.size()), place(totals_.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return totals_[a].first_start < totals_[b].first_start;
  });
  std::vector<Profile::Row> rows;
  rows.reserve(order.size());
  for (const std::size_t index : order) {
    place[index] = rows.size();
    rows.push_back(std::move(profile_.rows[index]));
    rows.back().seconds = in_seconds(totals_[index].time);
  }
  for (Profile::Event& event : profile_.events) event.row = place[event.row];
  profile_.rows = std::move(rows);
  profile_.seconds = in_seconds(end);
  return std::move(profile_);
}

}  // namespace cornu::internal
