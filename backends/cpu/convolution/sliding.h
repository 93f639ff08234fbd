#pragma once

#include <memory>

#include <cornu/framework/internal/convolutions.h>

namespace cornu::internal::cpu::sliding {

// As `Convolutions` describes them, in float32. A kernel may be of a half type. Pointers to a bias
// and to a gate may be null.

void convolve(const Windows& windows, const float* x, const View& kernel, const float* bias,
              float* y, bool rectifies);
void input_gradient(const Windows& windows, const float* dy, const View& kernel, float* dx);
void weight_gradients(const Windows& windows, const float* x, const float* dy, const float* gate,
                      float* dkernel, float* dbias);

void pool(PoolKind kind, const Windows& windows, float* x, float* y,
          std::shared_ptr<SavedState>* saved);
/// A maximum needs what `pool` has saved.
void pool_gradient(PoolKind kind, const Windows& windows, const SavedState* saved, float* dy,
                   float* dx);

}  // namespace cornu::internal::cpu::sliding
