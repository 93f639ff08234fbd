#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace cornu {

/// How much a message matters. As a setting, `off` lets none through.
enum class LogLevel : std::uint8_t { debug, info, warning, error, off };

/// Starts as `CORNU_LOG` says (debug, info, warning, error or off), or else as `warning`.
LogLevel log_level();
/// Drops messages below `level`.
void set_log_level(LogLevel level);

/// Takes one message, which lasts only for the call.
using LogSink = std::function<void(LogLevel level, std::string_view message)>;

/// Sends messages to `sink`, one at a time, instead of standard error. An empty sink undoes that.
void set_log_sink(LogSink sink);

}  // namespace cornu
