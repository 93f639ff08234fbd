#pragma once

#include <memory>
#include <optional>

#include <cornu/framework/internal/convolutions.h>
#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/framework/internal/plan/step.h>

namespace cornu::internal::cpu {

// The forward calls of `Convolutions`, which work in float32 and widen half types. They decline
// float64, and nothing else. A cell's bits depend neither on the batch nor on the threads.

/// With an `activation`, it gives the very bits that `unary` would make of the plain result.
bool convolve(const Windows& windows, const View& x, const View& kernel, const View& bias,
              const View& y, std::optional<Epilogue> activation = {});
bool pool_windows(PoolKind kind, const Windows& windows, const View& x, const View& y,
                  std::shared_ptr<SavedState>* saved);

Convolutions& convolutions();

}  // namespace cornu::internal::cpu
