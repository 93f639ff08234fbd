#include <functional>

#include <cornu/backends/cuda/convolution/convolutions.h>
#include <cornu/backends/cuda/devices.h>
#include <cornu/backends/cuda/groups.h>
#include <cornu/backends/cuda/normalizations.h>
#include <cornu/backends/cuda/primitives.h>
#include <cornu/backends/cuda/recurrent/recurrent.h>
#include <cornu/backends/cuda/step/engine.h>
#include <cornu/framework/error.h>

namespace cornu::internal::cuda {
namespace {

constexpr const char* kNoActivations = "composite activations have no kernel on CUDA";

class CudaBackend final : public Backend, public DeviceGroups {
 public:
  CudaBackend(int index, const HostServices& services)
      : device_("cuda:" + std::to_string(index)), context_(index, services) {}

  Device device() const override { return device_; }
  std::string description() const override { return describe(context_.device()); }

  void* allocate(std::size_t bytes) override {
    const auto lock = context_.enter();
    return context_.pool().allocate(bytes);
  }
  void release(void* data, std::size_t bytes) noexcept override {
    context_.pool().release(data, bytes);
  }
  MemoryUsage memory_usage() const override { return context_.pool().usage(); }
  void release_cached_memory() override {
    const auto lock = context_.enter();
    release_recurrent_cache(context_);
    context_.pool().trim();
  }
  void upload(const void* host, void* device, std::size_t bytes) override {
    run(&Context::upload, host, device, bytes);
  }
  void download(const void* device, void* host, std::size_t bytes) override {
    run(&Context::download, device, host, bytes);
  }
  void synchronize() override { run(&Context::synchronize); }

  void copy(const View& x, const View& out) override { run(cuda::copy, x, out); }
  void fill(Scalar value, const View& out) override { run(cuda::fill, value, out); }
  void iota(Scalar start, Scalar step, const View& out) override {
    run(cuda::iota, start, step, out);
  }
  void unary(Unary kind, const View& x, const View& out) override {
    run(cuda::unary, kind, x, out);
  }
  void binary(Binary kind, const View& a, const View& b, const View& out) override {
    run(cuda::binary, kind, a, b, out);
  }
  void compare(Comparison kind, const View& a, const View& b, const View& out) override {
    run(cuda::compare, kind, a, b, out);
  }
  void select(const View& condition, const View& a, const View& b, const View& out) override {
    run(cuda::select, condition, a, b, out);
  }
  void random(Distribution kind, RandomKey key, const View& out) override {
    run(cuda::random, kind, key, out);
  }

  void reduce(Reduction kind, const View& x, const View& out) override {
    run(cuda::reduce, kind, x, out);
  }
  void cumulative_sum(const View& x, const View& out) override {
    run(cuda::cumulative_sum, x, out);
  }
  void gather(const View& x, const View& indices, bool from_end, const View& out) override {
    run(cuda::gather, x, indices, from_end, out);
  }
  void scatter_add(const View& x, const View& indices, const View& out) override {
    run(cuda::scatter_add, x, indices, out);
  }
  void top_k(const View& x, const View& positions) override { run(cuda::top_k, x, positions); }
  void matmul(const View& a, const View& b, const View& bias, const View& out) override {
    run(cuda::matmul, a, b, bias, out);
  }

  std::optional<std::string> declines(FusedCall call, DType dtype) const override {
    if (call == FusedCall::activation) return kNoActivations;
    return call == FusedCall::library_dropout ? declines_library_dropout(dtype) : std::nullopt;
  }
  void activate(ActivationKind /*kind*/, const View& /*x*/, const View& /*out*/) override {
    throw UnsupportedError(kNoActivations);
  }
  void softmax(const View& x, bool logarithm, const View& out) override {
    run(cuda::softmax, x, logarithm, out);
  }
  void softmax_loss(const View& logits, const View& labels, const View& loss) override {
    run(cuda::softmax_loss, logits, labels, loss);
  }
  void softmax_loss_gradient(const View& logits, const View& labels, const View& loss_gradient,
                             const View& out) override {
    run(cuda::softmax_loss_gradient, logits, labels, loss_gradient, out);
  }
  void dropout(const View& x, double rate, RandomKey key, const View& out) override {
    run(cuda::dropout, x, rate, key, out);
  }
  std::unique_ptr<SavedState> library_dropout(const View& x, double rate,
                                              const View& out) override {
    return run(cuda::library_dropout, x, rate, out);
  }
  void library_dropout_gradient(const SavedState& mask, const View& x, const View& out) override {
    run(cuda::library_dropout_gradient, mask, x, out);
  }
  void sgd_step(const SgdStep& step) override { run(cuda::sgd_step, step); }
  void rmsprop_step(const RmspropStep& step) override { run(cuda::rmsprop_step, step); }
  void adam_step(const AdamStep& step) override { run(cuda::adam_step, step); }

  std::optional<std::string> declines_recurrent(Path path, const RecurrentSpec& spec, DType dtype,
                                                bool will_differentiate) const override {
    return cuda::declines_recurrent(path, spec, dtype, will_differentiate);
  }
  std::unique_ptr<SavedState> recurrent(const RecurrentCall& call) override {
    return run(cuda::recurrent, call);
  }
  void recurrent_gradient(const RecurrentCall& call, SavedState& saved,
                          const RecurrentGradients& gradients) override {
    run(cuda::recurrent_gradient, call, saved, gradients);
  }
  Convolutions* convolutions() override { return &convolutions_; }
  Normalizations* normalizations() override { return &normalizations_; }

  StepEngine* step_engine() override { return step_engine_.get(); }

  void prepare_groups() override { load_nccl(); }
  std::string new_group_id() override { return cuda::new_group_id(); }
  std::unique_ptr<DeviceGroup> join_group(const std::string& id, int rank, int size) override {
    return run(cuda::join_group, id, rank, size);
  }

 private:
  template <class Function, class... Args>
  std::invoke_result_t<Function, Context&, Args&...> run(Function function, Args&... args) {
    const auto lock = context_.enter();
    return std::invoke(function, context_, args...);
  }

  Device device_;
  Context context_;
  CudnnConvolutions convolutions_{context_};
  CudnnNormalizations normalizations_{context_};
  std::unique_ptr<StepEngine> step_engine_ = make_step_engine(context_);
};

Backend* make_backend(int index, const HostServices& services) {
  require_usable(index);
  return new CudaBackend(index, services);
}

constexpr Plugin kPlugin{kPluginVersion, device_count, describe, make_backend};

}  // namespace
}  // namespace cornu::internal::cuda

extern "C" const cornu::internal::Plugin* cornu_plugin() { return &cornu::internal::cuda::kPlugin; }
