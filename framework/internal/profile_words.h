#pragma once

// What a profile's table and its trace both say.

#include <string>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plain_text.h>
#include <cornu/framework/profiler.h>

namespace cornu::internal {

/// "classifier/dense" or "(loss)", with nothing that a terminal would act on.
inline std::string owner_of(const Profile::Row& row) {
  if (row.part == Profile::Part::model) return plain_text(row.layer);
  return text("({}){}{}", row.part, row.layer.empty() ? "" : "/", plain_text(row.layer));
}

inline std::string cut_notice(const Profile& profile) {
  return text("The trace is cut after {} of {} calls.", profile.events.size(),
              std::ssize(profile.events) + profile.dropped_events);
}

}  // namespace cornu::internal
