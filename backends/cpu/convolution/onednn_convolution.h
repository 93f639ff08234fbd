#pragma once

#include <cornu/framework/internal/convolutions.h>

namespace cornu::internal::cpu::onednn {

// As `Convolutions` describes them. False where oneDNN has no fast primitive.

bool convolve(const Windows& windows, const View& x, const View& kernel, const View& bias,
              const View& y);
bool input_gradient(const Windows& windows, const View& dy, const View& kernel, const View& dx);
bool kernel_gradient(const Windows& windows, const View& x, const View& dy, const View& dkernel);
bool pool(PoolKind kind, const Windows& windows, const View& x, const View& y,
          std::shared_ptr<SavedState>* saved);
bool pool_gradient(PoolKind kind, const Windows& windows, const PoolRecord& record, const View& dy,
                   const View& dx);

}  // namespace cornu::internal::cpu::onednn
