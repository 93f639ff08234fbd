#include <cornu/framework/logging.h>

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink-inl.h>  // The compiled spdlog has no sink with a recursive mutex.
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <utility>

#include <cornu/framework/internal/distributed/job.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/muted_log.h>
#include <cornu/framework/internal/plain_text.h>

namespace cornu {

namespace {

thread_local int mutes = 0;

struct LevelName {
  LogLevel level;
  spdlog::level::level_enum spdlog_level;
  std::string_view name;
};

constexpr std::array<LevelName, 5> kLevels = {{{LogLevel::debug, spdlog::level::debug, "debug"},
                                               {LogLevel::info, spdlog::level::info, "info"},
                                               {LogLevel::warning, spdlog::level::warn, "warning"},
                                               {LogLevel::error, spdlog::level::err, "error"},
                                               {LogLevel::off, spdlog::level::off, "off"}}};

/// Hands messages to the host program. The mutex is recursive in case its function uses cornu.
class HostSink : public spdlog::sinks::base_sink<std::recursive_mutex> {
 public:
  explicit HostSink(LogSink sink) : sink_(std::move(sink)) {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    for (const LevelName& entry : kLevels) {
      if (entry.spdlog_level == message.level)
        sink_(entry.level, {message.payload.data(), message.payload.size()});
    }
  }
  void flush_() override {}

  LogSink sink_;
};

/// cornu's logger is in no spdlog registry, so a host that uses spdlog is left alone.
class Log {
 public:
  static Log& instance() {
    static Log* const log = new Log;  // Never destroyed: static destructors may still log.
    return *log;
  }

  void set_sink(LogSink sink) {
    spdlog::sink_ptr target = std::make_shared<spdlog::sinks::stderr_sink_mt>();
    if (sink) target = std::make_shared<HostSink>(std::move(sink));
    auto logger = std::make_shared<spdlog::logger>("cornu", std::move(target));
    logger->set_level(spdlog::level::trace);
    logger->set_pattern("%n: %l: %v");
    const std::lock_guard lock(mutex_);
    logger_.swap(logger);
  }

  void write(LogLevel severity, std::string_view message) {
    std::unique_lock lock(mutex_);
    const std::shared_ptr<spdlog::logger> logger = logger_;
    lock.unlock();
    logger->log(kLevels.at(static_cast<std::size_t>(severity)).spdlog_level,
                spdlog::string_view_t(message.data(), message.size()));
  }

  std::atomic<LogLevel> level = LogLevel::warning;

 private:
  Log() {
    set_sink({});
    const char* wanted = std::getenv("CORNU_LOG");
    if (wanted == nullptr || *wanted == '\0') return;
    std::vector<std::string> names;
    for (const LevelName& entry : kLevels) {
      if (entry.name == wanted) {
        level = entry.level;
        return;
      }
      names.emplace_back(entry.name);
    }
    write(LogLevel::warning, internal::text("CORNU_LOG is \"{}\", which is no level. {}", wanted,
                                            internal::suggestion(wanted, names)));
  }

  std::mutex mutex_;
  std::shared_ptr<spdlog::logger> logger_;
};

}  // namespace

LogLevel log_level() { return Log::instance().level; }

void set_log_level(LogLevel level) { Log::instance().level = level; }

void set_log_sink(LogSink sink) { Log::instance().set_sink(std::move(sink)); }

void internal::write_log(LogLevel level, std::string_view message) {
  // The other ranks of a job would only repeat the warnings of rank 0.
  if (level == LogLevel::warning && log_level() == LogLevel::warning && !is_chief()) return;
  if (level >= log_level() && mutes == 0) Log::instance().write(level, plain_message(message));
}

internal::MutedLog::MutedLog() { ++mutes; }
internal::MutedLog::~MutedLog() { --mutes; }

}  // namespace cornu
