#pragma once

#include <cornu/framework/internal/convolutions.h>

namespace cornu::internal::cpu {

/// Convolution and pooling by oneDNN, in float32. Half types are widened, and float64 is declined.
class OnednnConvolutions final : public Convolutions {
 public:
  bool convolve(const Windows& windows, const View& x, const View& kernel, const View& bias,
                const View& y) override;
  bool input_gradient(const Windows& windows, const View& dy, const View& kernel,
                      const View& dx) override;
  bool kernel_gradient(const Windows& windows, const View& x, const View& dy,
                       const View& dkernel) override;
  bool pool(PoolKind kind, const Windows& windows, const View& x, const View& y,
            std::shared_ptr<SavedState>* saved) override;
  bool pool_gradient(PoolKind kind, const Windows& windows, const PoolRecord& record,
                     const View& dy, const View& dx) override;
};

}  // namespace cornu::internal::cpu
