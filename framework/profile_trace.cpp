// A profile in the Trace Event Format.

#include <algorithm>
#include <cmath>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plain_text.h>
#include <cornu/framework/internal/profile_words.h>
#include <cornu/framework/profiler.h>

namespace cornu {

using internal::text;

namespace {

std::string json_string(std::string_view words) {
  std::string json = "\"";
  for (const char c : internal::plain_text(words)) {
    if (c == '"' || c == '\\') json += '\\';
    json += c;
  }
  return json + '"';
}

/// The fields that all the events of a row share.
std::string fields_of(const Profile::Row& row) {
  const std::string owner = internal::owner_of(row);
  // No slice of its layer lies above a gradient, so it names the layer itself.
  const std::string name = row.backward     ? text("{} gradient, {}", row.op, owner)
                           : row.op.empty() ? owner
                                            : row.op;
  return text(R"("name":{},"cat":"{}","args":{{"layer":{}{}}})", json_string(name),
              row.backward ? "backward" : "forward", json_string(owner),
              row.path ? text(R"(,"path":"{}")", *row.path) : "");
}

struct Interval {
  const Profile::Event* event;
  // Whole nanoseconds, so that rounding cannot push a slice out of the one around it.
  std::int64_t start, end;
};

std::string microseconds(std::int64_t nanoseconds) {
  return text("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

}  // namespace

std::string to_trace_json(const Profile& profile) {
  std::vector<std::string> fields;
  fields.reserve(profile.rows.size());
  for (const Profile::Row& row : profile.rows) fields.push_back(fields_of(row));

  std::vector<Interval> slices;
  slices.reserve(profile.events.size());
  for (const Profile::Event& event : profile.events) {
    if (event.row >= fields.size()) {
      internal::fail<IndexError>("An event is of row {}, but the profile has {} rows.", event.row,
                                 fields.size());
    }
    slices.push_back({&event, std::llround(event.start * 1e9),
                      std::llround((event.start + event.seconds) * 1e9)});
  }
  const std::int64_t last_end = slices.empty() ? 0 : slices.back().end;
  // Of two that start at one tick of the clock, viewers take the first for the outer.
  std::sort(slices.begin(), slices.end(), [](const Interval& a, const Interval& b) {
    return a.start != b.start ? a.start < b.start : a.event > b.event;
  });

  std::string json = R"({"traceEvents":[)"
                     "\n"
                     R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"cornu"}})";
  for (const auto& [event, start, end] : slices) {
    json += ",\n" + text(R"({{"ph":"X","pid":1,"tid":{},"ts":{},"dur":{},{}}})", event->thread + 1,
                         microseconds(start), microseconds(end - start), fields[event->row]);
  }
  if (profile.dropped_events > 0) {
    json += ",\n" + text(R"({{"ph":"i","s":"g","pid":1,"ts":{},"name":"{}"}})",
                         microseconds(last_end), internal::cut_notice(profile));
  }
  return json + "\n]}\n";
}

}  // namespace cornu
