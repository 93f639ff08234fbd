#include <cornu/backends/cpu/backend.h>

#include <cstring>
#include <fstream>

#include <cornu/backends/cpu/convolution/convolutions.h>
#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/elementwise.h>
#include <cornu/backends/cpu/indexing.h>
#include <cornu/backends/cpu/kernels/matrix.h>
#include <cornu/backends/cpu/kernels/optimizers.h>
#include <cornu/backends/cpu/kernels/softmax.h>
#include <cornu/backends/cpu/matmul.h>
#include <cornu/backends/cpu/normalizations.h>
#include <cornu/backends/cpu/onednn_version.h>
#include <cornu/backends/cpu/pool.h>
#include <cornu/backends/cpu/recurrent/recurrent.h>
#include <cornu/backends/cpu/reductions.h>
#include <cornu/backends/cpu/step/engine.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal {
namespace {

constexpr const char* kNoLibraryDropout = "the CPU has no library dropout";

std::string processor_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unnamed processor";
}

class CpuBackend final : public Backend {
 public:
  Device device() const override { return {}; }
  std::string description() const override {
    const int threads = num_threads();
    return text("{}, {} {}, {} kernels, {}", processor_name(), threads,
                threads == 1 ? "thread" : "threads", cpu::kernel_target(), cpu::onednn_version());
  }

  void* allocate(std::size_t bytes) override { return cpu::pool().allocate(bytes); }
  void release(void* data, std::size_t bytes) noexcept override {
    cpu::pool().release(data, bytes);
  }
  MemoryUsage memory_usage() const override { return cpu::pool().usage(); }
  void release_cached_memory() override { cpu::pool().trim(); }
  void upload(const void* host, void* device, std::size_t bytes) override {
    std::memcpy(device, host, bytes);
  }
  void download(const void* device, void* host, std::size_t bytes) override {
    std::memcpy(host, device, bytes);
  }
  void synchronize() override {}

  void copy(const View& x, const View& out) override { cpu::copy(x, out); }
  void fill(Scalar value, const View& out) override { cpu::fill(value, out); }
  void iota(Scalar start, Scalar step, const View& out) override { cpu::iota(start, step, out); }
  void unary(Unary kind, const View& x, const View& out) override { cpu::unary(kind, x, out); }
  void binary(Binary kind, const View& a, const View& b, const View& out) override {
    cpu::binary(kind, a, b, out);
  }
  void compare(Comparison kind, const View& a, const View& b, const View& out) override {
    cpu::compare(kind, a, b, out);
  }
  void select(const View& condition, const View& a, const View& b, const View& out) override {
    cpu::select(condition, a, b, out);
  }
  void random(Distribution kind, RandomKey key, const View& out) override {
    cpu::random(kind, key, out);
  }

  void reduce(Reduction kind, const View& x, const View& out) override {
    cpu::reduce(kind, x, out);
  }
  void cumulative_sum(const View& x, const View& out) override { cpu::cumulative_sum(x, out); }
  void gather(const View& x, const View& indices, bool from_end, const View& out) override {
    cpu::gather(x, indices, from_end, out);
  }
  void scatter_add(const View& x, const View& indices, const View& out) override {
    cpu::scatter_add(x, indices, out);
  }
  void top_k(const View& x, const View& positions) override { cpu::top_k(x, positions); }
  void matmul(const View& a, const View& b, const View& bias, const View& out) override {
    cpu::matmul(a, b, bias, out);
  }

  std::optional<std::string> declines(FusedCall call, DType /*dtype*/) const override {
    if (call == FusedCall::library_dropout) return kNoLibraryDropout;
    return {};
  }
  void softmax(const View& x, bool logarithm, const View& out) override {
    cpu::softmax(x, logarithm, out);
  }
  void softmax_loss(const View& logits, const View& labels, const View& loss) override {
    cpu::softmax_loss(logits, labels, loss);
  }
  void softmax_loss_gradient(const View& logits, const View& labels, const View& loss_gradient,
                             const View& out) override {
    cpu::softmax_loss_gradient(logits, labels, loss_gradient, out);
  }
  void dropout(const View& x, double rate, RandomKey key, const View& out) override {
    cpu::dropout(x, rate, key, out);
  }
  std::unique_ptr<SavedState> library_dropout(const View&, double, const View&) override {
    throw UnsupportedError(kNoLibraryDropout);
  }
  void library_dropout_gradient(const SavedState&, const View&, const View&) override {
    throw UnsupportedError(kNoLibraryDropout);
  }
  void sgd_step(const SgdStep& step) override { cpu::sgd_step(step); }
  void rmsprop_step(const RmspropStep& step) override { cpu::rmsprop_step(step); }
  void adam_step(const AdamStep& step) override { cpu::adam_step(step); }

  std::optional<std::string> declines_recurrent(Path path, const RecurrentSpec& spec, DType dtype,
                                                bool will_differentiate) const override {
    return cpu::declines_recurrent(path, spec, dtype, will_differentiate);
  }
  std::unique_ptr<SavedState> recurrent(const RecurrentCall& call) override {
    return cpu::recurrent(call);
  }
  void recurrent_gradient(const RecurrentCall& call, SavedState& saved,
                          const RecurrentGradients& gradients) override {
    cpu::recurrent_gradient(call, saved, gradients);
  }

  Convolutions* convolutions() override { return &cpu::convolutions(); }
  StepEngine* step_engine() override { return &cpu::step_engine(); }
  Normalizations* normalizations() override { return &cpu::normalizations(); }
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace cornu::internal
