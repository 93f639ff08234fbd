#include <cornu/backends/cpu/families.h>

#include <cornu/backends/cpu/convolution/convolutions.h>
#include <cornu/backends/cpu/normalizations.h>
#include <cornu/backends/cpu/recorded.h>
#include <cornu/backends/cpu/step/engine.h>

namespace cornu::internal::cpu {
namespace {

class RecordedConvolutions final : public Convolutions, public FusedConvolutions {
 public:
  bool convolve(const Windows& windows, const View& x, const View& kernel, const View& bias,
                const View& y) override {
    return recorded(cpu::convolve, windows, x, kernel, bias, Written(y), std::optional<Epilogue>());
  }
  // It is also the forward pass of a transposed convolution.
  bool input_gradient(const Windows& windows, const View& dy, const View& kernel,
                      const View& dx) override {
    const auto call = [](const auto&... all) { return convolutions().input_gradient(all...); };
    return recorded(call, windows, dy, kernel, Written(dx));
  }
  bool kernel_gradient(const Windows& windows, const View& x, const View& dy,
                       const View& dkernel) override {
    note_training_call();
    return convolutions().kernel_gradient(windows, x, dy, dkernel);
  }
  bool pool(PoolKind kind, const Windows& windows, const View& x, const View& y,
            std::shared_ptr<SavedState>* saved) override {
    if (saved != nullptr) note_training_call();
    return recorded(pool_windows, kind, windows, x, Written(y), saved);
  }
  bool pool_gradient(PoolKind kind, const Windows& windows, const PoolRecord& record,
                     const View& dy, const View& dx) override {
    note_training_call();
    return convolutions().pool_gradient(kind, windows, record, dy, dx);
  }

  FusedConvolutions* fused() override { return this; }
  void convolve_and_rectify(const Windows& windows, const View& x, const View& kernel,
                            const View& bias, const View& y) override {
    recorded(cpu::convolve, windows, x, kernel, bias, Written(y),
             std::optional<Epilogue>(Unary::relu));
  }
  void weight_gradients(const Windows& windows, const View& x, const View& dy, const View& gate,
                        const View& dkernel, const View& dbias) override {
    note_training_call();
    convolutions().fused()->weight_gradients(windows, x, dy, gate, dkernel, dbias);
  }
};

class RecordedNormalizations final : public Normalizations {
 public:
  std::optional<std::string> declines(NormalizationKind kind, DType dtype,
                                      const Shape& shape) const override {
    return normalizations().declines(kind, dtype, shape);
  }
  void normalize(const NormalizationCall& call, const NormalizationStatistics& statistics,
                 const View& out) override {
    const auto kernel = [](const auto&... all) { normalizations().normalize(all...); };
    recorded(kernel, call, WrittenStatistics(statistics), Written(out));
  }
  void gradient(const NormalizationCall& call, const NormalizationStatistics& statistics,
                const View& out_gradient, const NormalizationGradients& gradients) override {
    note_training_call();
    normalizations().gradient(call, statistics, out_gradient, gradients);
  }
  void normalize_with(const NormalizationCall& call, const View& mean, const View& variance,
                      const View& out) override {
    const auto kernel = [](const auto&... all) { normalizations().normalize_with(all...); };
    recorded(kernel, call, mean, variance, Written(out));
  }
};

class RecordedStepEngine final : public StepEngine {
 public:
  step::Tuning tuning() const override { return step_engine().tuning(); }
  std::unique_ptr<SavedState> forward(const step::PassCall& call) override {
    return recorded([](const step::PassCall& pass) { return step_engine().forward(pass); }, call);
  }
  void backward(const step::PassCall& call, const SavedState& tape) override {
    note_training_call();
    step_engine().backward(call, tape);
  }
};

}  // namespace

Convolutions& recorded_convolutions() {
  static RecordedConvolutions stateless;
  return stateless;
}

Normalizations& recorded_normalizations() {
  static RecordedNormalizations stateless;
  return stateless;
}

StepEngine& recorded_step_engine() {
  static RecordedStepEngine stateless;
  return stateless;
}

void note_training_call() { abandon_plan("computes gradients"); }

}  // namespace cornu::internal::cpu
