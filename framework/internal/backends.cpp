#include <cornu/framework/internal/backends.h>

#include <utility>

#include <cornu/framework/internal/log.h>

namespace cornu::internal {

namespace {
thread_local Backend* scoped_backend = nullptr;
thread_local int composition_scopes = 0;
}  // namespace

Backend& host_backend() { return backend_for(Device()); }

Backend& current_backend() {
  return scoped_backend != nullptr ? *scoped_backend : backend_for(default_device());
}

BackendScope::BackendScope(Backend& backend) : previous_(std::exchange(scoped_backend, &backend)) {}

BackendScope::~BackendScope() { scoped_backend = previous_; }

bool fuses(const Backend& backend, FusedCall call, DType dtype) {
  if (composition_scopes > 0) return false;
  const std::optional<std::string> reason = backend.declines(call, dtype);
  if (reason) log_at(LogLevel::debug, "{} declined a fused call: {}", backend.device(), *reason);
  return !reason;
}

CompositionScope::CompositionScope() { ++composition_scopes; }

CompositionScope::~CompositionScope() { --composition_scopes; }

bool CompositionScope::active() { return composition_scopes > 0; }

}  // namespace cornu::internal
