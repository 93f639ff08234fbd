#include <cornu/framework/gradients.h>

#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/tape.h>
#include <cornu/framework/ops/creation.h>

namespace cornu {

using namespace internal;

ValueAndGradients value_and_grad(const std::function<Tensor()>& function, const Tensors& sources) {
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (!is_floating(sources[i].dtype())) {
      fail<DTypeError>("Only floating tensors have gradients, but source {} is {}. Cast it first.",
                       i, sources[i].dtype());
    }
  }
  Tape tape(sources);
  Tensor value = function();
  if (!is_floating(value.dtype())) {
    fail<DTypeError>("Only a floating result can be differentiated, but the function returned {}.",
                     value.dtype());
  }
  Tensors gradients = tape.differentiate(value);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    gradients[i] = gradients[i].defined() ? contiguous(gradients[i]) : zeros_like(sources[i]);
  }
  return {std::move(value), std::move(gradients)};
}

Tensors grad(const std::function<Tensor()>& function, const Tensors& sources) {
  return value_and_grad(function, sources).gradients;
}

Tensor stop_gradient(const Tensor& x) {
  if (x.is_symbolic()) return alias(x);  // Refuses it, as every op does.
  return untracked_view(x, impl(x).layout);
}

}  // namespace cornu
