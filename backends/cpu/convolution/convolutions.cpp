#include <cornu/backends/cpu/convolution/convolutions.h>

#include <cornu/backends/cpu/convolution/onednn_convolution.h>
#include <cornu/backends/cpu/elementwise.h>

namespace cornu::internal::cpu {
namespace {

class CpuConvolutions final : public Convolutions {
 public:
  bool convolve(const Windows& windows, const View& x, const View& kernel, const View& bias,
                const View& y) override {
    return cpu::convolve(windows, x, kernel, bias, y);
  }
  bool input_gradient(const Windows& windows, const View& dy, const View& kernel,
                      const View& dx) override {
    return onednn::input_gradient(windows, dy, kernel, dx);
  }
  bool kernel_gradient(const Windows& windows, const View& x, const View& dy,
                       const View& dkernel) override {
    return onednn::kernel_gradient(windows, x, dy, dkernel);
  }
  bool pool(PoolKind kind, const Windows& windows, const View& x, const View& y,
            std::shared_ptr<SavedState>* saved) override {
    return pool_windows(kind, windows, x, y, saved);
  }
  bool pool_gradient(PoolKind kind, const Windows& windows, const PoolRecord& record,
                     const View& dy, const View& dx) override {
    return onednn::pool_gradient(kind, windows, record, dy, dx);
  }
};

}  // namespace

bool convolve(const Windows& windows, const View& x, const View& kernel, const View& bias,
              const View& y, std::optional<Unary> activation) {
  if (!onednn::convolve(windows, x, kernel, bias, y)) return false;
  if (activation) unary(*activation, y, y);
  return true;
}

bool pool_windows(PoolKind kind, const Windows& windows, const View& x, const View& y,
                  std::shared_ptr<SavedState>* saved) {
  return onednn::pool(kind, windows, x, y, saved);
}

Convolutions& convolutions() {
  static CpuConvolutions stateless;
  return stateless;
}

}  // namespace cornu::internal::cpu
