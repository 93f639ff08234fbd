#include <cornu/backends/cpu/convolution/convolutions.h>

#include <cornu/backends/cpu/convolution/sliding.h>
#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/elementwise.h>
#include <cornu/backends/cpu/kernels/span.h>
#include <cornu/backends/cpu/map.h>

namespace cornu::internal::cpu {
namespace {

/// `activate`, without its fixed cost where it would make just one call of its kernel.
void activate_in_place(Epilogue kind, const View& y) {
  const std::int64_t count = y.shape.count();
  const SpanKernel kernel = count <= kHeavyGrain ? kernel_in_place(kind, y.dtype) : nullptr;
  if (kernel == nullptr) return activate(kind, y, y);
  kernel({.inputs = {y.data}, .out = y.data, .count = count});
}

class CpuConvolutions final : public Convolutions, public FusedConvolutions {
 public:
  bool convolve(const Windows& windows, const View& x, const View& kernel, const View& bias,
                const View& y) override {
    return cpu::convolve(windows, x, kernel, bias, y);
  }
  bool input_gradient(const Windows& windows, const View& dy, const View& kernel,
                      const View& dx) override {
    if (dy.dtype == DType::float64) return false;
    const Widened from(dy), to = Widened::blank(dx);
    sliding::input_gradient(windows, from->as<float>(), kernel, to->as<float>());
    to.store();
    return true;
  }
  bool kernel_gradient(const Windows& windows, const View& x, const View& dy,
                       const View& dkernel) override {
    if (x.dtype == DType::float64) return false;
    const Widened to = Widened::blank(dkernel);
    weight_gradients(windows, *Widened(x), *Widened(dy), {}, *to, {});
    to.store();
    return true;
  }

  bool pool(PoolKind kind, const Windows& windows, const View& x, const View& y,
            std::shared_ptr<SavedState>* saved) override {
    return pool_windows(kind, windows, x, y, saved);
  }
  bool pool_gradient(PoolKind kind, const Windows& windows, const PoolRecord& record,
                     const View& dy, const View& dx) override {
    if (dy.dtype == DType::float64 || (kind == PoolKind::max && record.saved == nullptr)) {
      return false;
    }
    const Widened from(dy), to = Widened::blank(dx);
    sliding::pool_gradient(kind, windows, record.saved, from->as<float>(), to->as<float>());
    to.store();
    return true;
  }

  FusedConvolutions* fused() override { return this; }
  void convolve_and_rectify(const Windows& windows, const View& x, const View& kernel,
                            const View& bias, const View& y) override {
    cpu::convolve(windows, x, kernel, bias, y, Unary::relu);
  }
  void weight_gradients(const Windows& windows, const View& x, const View& dy, const View& gate,
                        const View& dkernel, const View& dbias) override {
    sliding::weight_gradients(windows, x.as<float>(), dy.as<float>(), gate.as<float>(),
                              dkernel.as<float>(), dbias.as<float>());
  }
};

}  // namespace

bool convolve(const Windows& windows, const View& x, const View& kernel, const View& bias,
              const View& y, std::optional<Epilogue> activation) {
  if (x.dtype == DType::float64) return false;
  if (x.dtype == DType::float32) {
    const bool rectifies = activation == Epilogue(Unary::relu);
    sliding::convolve(windows, x.as<float>(), kernel, bias.as<float>(), y.as<float>(), rectifies);
    if (rectifies) return true;
  } else {
    const Widened to = Widened::blank(y);
    convolve(windows, *Widened(x), kernel, *Widened(bias), *to);
    to.store();
  }
  if (activation) activate_in_place(*activation, y);
  return true;
}

bool pool_windows(PoolKind kind, const Windows& windows, const View& x, const View& y,
                  std::shared_ptr<SavedState>* saved) {
  if (x.dtype == DType::float64) return false;
  const Widened from(x), to = Widened::blank(y);
  sliding::pool(kind, windows, from->as<float>(), to->as<float>(), saved);
  to.store();
  return true;
}

Convolutions& convolutions() {
  static CpuConvolutions stateless;
  return stateless;
}

}  // namespace cornu::internal::cpu
