#pragma once

#include <memory>

#include <cornu/backends/cpu/onednn.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cpu::onednn {

struct ReorderedKernel {
  dnnl::memory::desc layout;
  Buffer values;
};

/// A kernel, whose layout is `plain`, in the layout `wanted`. It comes from the view's cache, where
/// it has one.
std::shared_ptr<const ReorderedKernel> reorder_kernel(const View& kernel,
                                                      const dnnl::memory::desc& plain,
                                                      const dnnl::memory::desc& wanted);

/// Writes oneDNN's bias for Keras's, which may be absent.
void to_onednn_bias(const RecurrentSpec& spec, const View& bias, float* out);

/// Writes the gradient of Keras's bias for that of oneDNN's.
void to_keras_bias_gradient(const RecurrentSpec& spec, const float* gradient, float* out);

}  // namespace cornu::internal::cpu::onednn
