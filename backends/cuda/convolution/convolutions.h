#pragma once

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/internal/convolutions.h>

namespace cornu::internal::cuda {

/// Convolution and pooling by cuDNN. Each method takes the context's lock.
class CudnnConvolutions final : public Convolutions {
 public:
  explicit CudnnConvolutions(Context& context) : context_(context) {}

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

 private:
  Context& context_;
};

}  // namespace cornu::internal::cuda
