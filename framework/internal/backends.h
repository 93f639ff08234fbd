#pragma once

#include <cornu/framework/internal/backend.h>

namespace cornu::internal {

/// The backend of a device, made on first use and never destroyed. Throws DeviceError if the
/// device is missing. The umbrella defines this, as only it knows the backends.
Backend& backend_for(const Device& device);

/// The first GPU if one can be used, or else the CPU. The umbrella defines this too.
Device best_device();

Backend& host_backend();

/// Where created tensors go: the running layer's backend, or else the default device's.
Backend& current_backend();

/// Makes `backend` current on this thread while it lives.
class BackendScope {
 public:
  explicit BackendScope(Backend& backend);
  BackendScope(const BackendScope&) = delete;
  BackendScope& operator=(const BackendScope&) = delete;
  ~BackendScope();

 private:
  Backend* previous_;
};

/// Whether to make a fused call. If the backend declines, its reason is logged.
bool fuses(const Backend& backend, FusedCall call, DType dtype);

/// While it lives, ops on this thread run as compositions: the reference for the fused calls.
class CompositionScope {
 public:
  CompositionScope();
  CompositionScope(const CompositionScope&) = delete;
  CompositionScope& operator=(const CompositionScope&) = delete;
  ~CompositionScope();

  static bool active();
};

}  // namespace cornu::internal
