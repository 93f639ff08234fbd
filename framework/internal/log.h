#pragma once

#include <string_view>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/logging.h>

namespace cornu::internal {

void write_log(LogLevel level, std::string_view message);

/// Formats the message only if `level` is shown.
template <class... Args>
void log_at(LogLevel level, Pattern<Args...> pattern, const Args&... args) {
  if (level >= log_level()) write_log(level, text(pattern, args...));
}

}  // namespace cornu::internal
