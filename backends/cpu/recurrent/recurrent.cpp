#include <cornu/backends/cpu/recurrent/recurrent.h>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/recurrent/fused/fused.h>
#include <cornu/backends/cpu/recurrent/onednn/rnn.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal::cpu {

std::optional<std::string> declines_recurrent(Path path, const RecurrentSpec& spec, DType dtype,
                                              bool will_differentiate) {
  if (path == Path::onednn) {
    if (!may_use_onednn()) return "oneDNN is not built in, or this call must not allocate or lock";
    return onednn::declines_rnn(spec, dtype, will_differentiate);
  }
  if (path != Path::fused) return text("the CPU backend has no {} path", path);
  if (dtype == DType::float32 || dtype == DType::float64) return std::nullopt;
  return text("dtype is {}; the fused loop needs float32 or float64", dtype);
}

std::unique_ptr<SavedState> recurrent(const RecurrentCall& call) {
  return call.path == Path::onednn ? onednn::rnn(call) : fused::forward(call);
}

void recurrent_gradient(const RecurrentCall& call, SavedState& saved,
                        const RecurrentGradients& gradients) {
  if (call.path == Path::onednn) return onednn::rnn_gradient(call, saved, gradients);
  fused::backward(call, saved, gradients);
}

}  // namespace cornu::internal::cpu
