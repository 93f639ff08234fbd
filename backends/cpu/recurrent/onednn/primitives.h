#pragma once

#include <cornu/backends/cpu/onednn.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cpu::onednn {

/// The plain layouts of one direction's tensors, and of their gradients. Sequences are time-major.
struct RnnLayouts {
  explicit RnnLayouts(const RecurrentCall& call);

  dnnl::memory::desc input, output, state, kernel, recurrent_kernel, bias;
};

/// Both read from the first step to the last, always take initial states, and choose the layouts of
/// their weights. oneDNN's own bounded cache keeps the primitives that are made from them.
dnnl::primitive_desc describe_rnn(const RecurrentCall& call);
dnnl::primitive_desc describe_rnn_gradient(const RecurrentCall& call);

/// The layout that a primitive wants for an argument.
inline dnnl::memory::desc layout_of(const dnnl::primitive_desc& descriptor, int argument) {
  return descriptor.query_md(dnnl::query::exec_arg_md, argument);
}

}  // namespace cornu::internal::cpu::onednn
