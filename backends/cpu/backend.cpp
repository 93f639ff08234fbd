#include <cornu/backends/cpu/backend.h>

#include <cstring>
#include <fstream>

#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/elementwise.h>
#include <cornu/backends/cpu/families.h>
#include <cornu/backends/cpu/indexing.h>
#include <cornu/backends/cpu/kernels/matrix.h>
#include <cornu/backends/cpu/kernels/optimizers.h>
#include <cornu/backends/cpu/kernels/softmax.h>
#include <cornu/backends/cpu/matmul.h>
#include <cornu/backends/cpu/onednn_version.h>
#include <cornu/backends/cpu/pool.h>
#include <cornu/backends/cpu/recorded.h>
#include <cornu/backends/cpu/recurrent/recurrent.h>
#include <cornu/backends/cpu/reductions.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal {
namespace {

using cpu::recorded;
using cpu::Written;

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
    abandon_plan("copies raw memory");
    std::memcpy(device, host, bytes);
  }
  void download(const void* device, void* host, std::size_t bytes) override {
    abandon_plan("copies raw memory");
    std::memcpy(host, device, bytes);
  }
  void synchronize() override {}

  void copy(const View& x, const View& out) override { recorded(cpu::copy, x, Written(out)); }
  void fill(Scalar value, const View& out) override { recorded(cpu::fill, value, Written(out)); }
  void iota(Scalar start, Scalar step, const View& out) override {
    recorded(cpu::iota, start, step, Written(out));
  }
  void unary(Unary kind, const View& x, const View& out) override {
    recorded(cpu::unary, kind, x, Written(out));
  }
  void binary(Binary kind, const View& a, const View& b, const View& out) override {
    recorded(cpu::binary, kind, a, b, Written(out));
  }
  void compare(Comparison kind, const View& a, const View& b, const View& out) override {
    recorded(cpu::compare, kind, a, b, Written(out));
  }
  void select(const View& condition, const View& a, const View& b, const View& out) override {
    recorded(cpu::select, condition, a, b, Written(out));
  }
  void random(Distribution kind, RandomKey key, const View& out) override {
    recorded(cpu::random, kind, key, Written(out));
  }

  void reduce(Reduction kind, const View& x, const View& out) override {
    recorded(cpu::reduce, kind, x, Written(out));
  }
  void cumulative_sum(const View& x, const View& out) override {
    recorded(cpu::cumulative_sum, x, Written(out));
  }
  void gather(const View& x, const View& indices, bool from_end, const View& out) override {
    recorded(cpu::gather, x, indices, from_end, Written(out));
  }
  void scatter_add(const View& x, const View& indices, const View& out) override {
    recorded(cpu::scatter_add, x, indices, Written(out));
  }
  void top_k(const View& x, const View& positions) override {
    recorded(cpu::top_k, x, Written(positions));
  }
  void matmul(const View& a, const View& b, const View& bias, const View& out) override {
    recorded(cpu::matmul, a, b, bias, Written(out), std::optional<Epilogue>());
  }

  std::optional<std::string> declines(FusedCall call, DType /*dtype*/) const override {
    if (call == FusedCall::library_dropout) return kNoLibraryDropout;
    return {};
  }
  void activate(ActivationKind kind, const View& x, const View& out) override {
    recorded(cpu::activate, Epilogue(kind), x, Written(out));
  }
  void softmax(const View& x, bool logarithm, const View& out) override {
    recorded(cpu::softmax, x, logarithm, Written(out));
  }
  void softmax_loss(const View& logits, const View& labels, const View& loss) override {
    recorded(cpu::softmax_loss, logits, labels, Written(loss));
  }
  void softmax_loss_gradient(const View& logits, const View& labels, const View& loss_gradient,
                             const View& out) override {
    cpu::note_training_call();
    cpu::softmax_loss_gradient(logits, labels, loss_gradient, out);
  }
  void dropout(const View& x, double rate, RandomKey key, const View& out) override {
    recorded(cpu::dropout, x, rate, key, Written(out));
  }
  std::unique_ptr<SavedState> library_dropout(const View&, double, const View&) override {
    throw UnsupportedError(kNoLibraryDropout);
  }
  void library_dropout_gradient(const SavedState&, const View&, const View&) override {
    throw UnsupportedError(kNoLibraryDropout);
  }
  void sgd_step(const SgdStep& step) override {
    cpu::note_training_call();
    cpu::sgd_step(step);
  }
  void rmsprop_step(const RmspropStep& step) override {
    cpu::note_training_call();
    cpu::rmsprop_step(step);
  }
  void adam_step(const AdamStep& step) override {
    cpu::note_training_call();
    cpu::adam_step(step);
  }

  std::optional<std::string> declines_recurrent(Path path, const RecurrentSpec& spec, DType dtype,
                                                bool will_differentiate) const override {
    return cpu::declines_recurrent(path, spec, dtype, will_differentiate);
  }
  std::unique_ptr<SavedState> recurrent(const RecurrentCall& call) override {
    if (call.will_differentiate) cpu::note_training_call();
    return recorded(cpu::recurrent, call);
  }
  void recurrent_gradient(const RecurrentCall& call, SavedState& saved,
                          const RecurrentGradients& gradients) override {
    cpu::note_training_call();
    cpu::recurrent_gradient(call, saved, gradients);
  }

  Convolutions* convolutions() override { return &cpu::recorded_convolutions(); }
  StepEngine* step_engine() override { return &cpu::recorded_step_engine(); }
  Normalizations* normalizations() override { return &cpu::recorded_normalizations(); }
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend() { return std::make_unique<CpuBackend>(); }

}  // namespace cornu::internal
