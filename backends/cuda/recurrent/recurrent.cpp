#include <cornu/backends/cuda/recurrent/recurrent.h>

#include <cornu/backends/cuda/recurrent/cudnn/rnn.h>
#include <cornu/backends/cuda/recurrent/fused/fused.h>
#include <cornu/backends/cuda/recurrent/fused/graphs.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal::cuda {

std::optional<std::string> declines_recurrent(Path path, const RecurrentSpec& /*spec*/, DType dtype,
                                              bool /*will_differentiate*/) {
  if (path != Path::cudnn && path != Path::fused) {
    return "a GPU runs whole sequences on the cudnn and fused paths only";
  }
  if (dtype != DType::float32 && dtype != DType::float64) {
    return text("the recurrent kernels take float32 and float64, not {}", dtype);
  }
  return std::nullopt;
}

std::unique_ptr<SavedState> recurrent(Context& context, const RecurrentCall& call) {
  auto saved =
      call.path == Path::cudnn ? cudnn::forward(context, call) : fused::forward(context, call);
  if (!call.will_differentiate) saved.reset();
  return saved;
}

void recurrent_gradient(Context& context, const RecurrentCall& call, SavedState& saved,
                        const RecurrentGradients& gradients) {
  if (call.path == Path::cudnn) return cudnn::backward(context, call, saved, gradients);
  fused::backward(context, call, saved, gradients);
}

void release_recurrent_cache(Context& context) { context.state<fused::LoopGraphs>() = {}; }

}  // namespace cornu::internal::cuda
