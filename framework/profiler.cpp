#include <cornu/framework/profiler.h>

#include <chrono>
#include <exception>
#include <memory>
#include <mutex>
#include <utility>

#include <cornu/framework/internal/backend.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/profile_log.h>
#include <cornu/framework/internal/profiling.h>

namespace cornu {

namespace internal {

constinit std::atomic<std::uint32_t> open_profiler = 0;

namespace {

std::int64_t now() {
  const auto time = std::chrono::steady_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::nanoseconds>(time).count();
}

struct Session {
  ProfileLog log;
  std::int64_t opened = now();
  int threads = 0;
  /// From the end of a span, which cannot throw.
  std::exception_ptr error = {};
};

// The lock covers these, and changes of `open_profiler`.
constinit std::mutex session_mutex;
constinit Session* session = nullptr;
constinit std::uint32_t last_session = 0;

struct OpenSpan {
  ProfileLog::Call call;
  Backend* backend;
};

struct ThreadSpans {
  std::vector<OpenSpan> stack;
  std::uint32_t numbered_in = 0;
  int number = 0;
};

thread_local ThreadSpans spans;

/// This thread's, unless it was opened under another Profiler.
ProfileLog::Call* innermost() {
  if (spans.stack.empty()) return nullptr;
  ProfileLog::Call& call = spans.stack.back().call;
  return call.origin.session == open_profiler ? &call : nullptr;
}

bool is_inside_op() {
  const ProfileLog::Call* call = innermost();
  return call != nullptr && !call->op.empty();
}

ProfileOrigin origin_of(Profile::Part part) { return {open_profiler, ProfileLog::site_of(part)}; }

/// Null if that session is over.
std::unique_ptr<Session> end_session(std::uint32_t number) {
  const std::lock_guard lock(session_mutex);
  if (open_profiler != number) return nullptr;
  open_profiler = 0;
  return std::unique_ptr<Session>(std::exchange(session, nullptr));
}

}  // namespace

ProfileOrigin profile_origin() {
  const ProfileLog::Call* call = innermost();
  return call != nullptr ? call->origin : origin_of(Profile::Part::other);
}

void note_profiled_path(Path path) {
  if (innermost() != nullptr && !is_inside_op()) innermost()->origin.path = path;
}

void ProfileSpan::open_part(Profile::Part part) {
  if (innermost() == nullptr) open(origin_of(part), {}, false, nullptr);
}

void ProfileSpan::open_layer(std::string_view name, Backend& backend) {
  if (is_inside_op()) return;
  ProfileOrigin origin = profile_origin();
  {
    const std::lock_guard lock(session_mutex);
    if (session == nullptr || origin.session != open_profiler) return;
    origin.site = session->log.site_of(name, origin.site);
  }
  open(origin, {}, false, &backend);
}

void ProfileSpan::open_op(std::string_view name, Backend& backend) {
  if (!is_inside_op()) open(profile_origin(), name, false, &backend);
}

void ProfileSpan::open_gradient(std::string_view name, const ProfileOrigin& origin,
                                Backend& backend) {
  if (is_inside_op()) return;
  open(origin.session == open_profiler ? origin : profile_origin(), name, true, &backend);
}

void ProfileSpan::open(const ProfileOrigin& origin, std::string_view op, bool backward,
                       Backend* backend) {
  if (backend != nullptr) backend->synchronize();
  spans.stack.push_back({{origin, op, backward}, backend});
  is_open_ = true;
  spans.stack.back().call.start = now();
}

void ProfileSpan::close() noexcept {
  auto [call, backend] = spans.stack.back();
  spans.stack.pop_back();
  const auto is_current = [number = call.origin.session] {
    return session != nullptr && number == open_profiler;
  };
  try {
    if (backend != nullptr) backend->synchronize();
    const std::int64_t end = now();
    if (!spans.stack.empty()) spans.stack.back().call.in_children += end - call.start;
    const std::lock_guard lock(session_mutex);
    if (!is_current()) return;
    if (std::exchange(spans.numbered_in, call.origin.session) != call.origin.session) {
      spans.number = session->threads++;
    }
    call.start -= session->opened;
    session->log.add(call, end - session->opened, spans.number);
  } catch (...) {
    const std::lock_guard lock(session_mutex);
    if (is_current() && !session->error) session->error = std::current_exception();
  }
}

}  // namespace internal

using namespace internal;

Profiler::Profiler(const ProfilerOptions& options) {
  const std::lock_guard lock(session_mutex);
  if (session != nullptr) {
    fail<StateError>("Only one Profiler can be open at a time. Stop the other first.");
  }
  session = new Session{ProfileLog(options.max_events)};
  if (++last_session == 0) ++last_session;
  open_profiler = session_ = last_session;
}

Profiler::~Profiler() { end_session(session_); }

Profile Profiler::stop() {
  const std::unique_ptr<Session> ended = end_session(session_);
  if (!ended) fail<StateError>("This Profiler has been stopped already. Open a new one.");
  if (ended->error) std::rethrow_exception(ended->error);
  return std::move(ended->log).finish(now() - ended->opened);
}

}  // namespace cornu
