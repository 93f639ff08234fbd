#include <cornu/framework/gradients.h>

#include <optional>
#include <unordered_set>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/distributed/gradient_sums.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/step/trace.h>
#include <cornu/framework/internal/symbolic.h>
#include <cornu/framework/internal/tape.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/shaping.h>

namespace cornu {

using namespace internal;

namespace {

Tensor first_gradient(const Tensor& value, const Tensor& given) {
  if (!given.defined()) {
    const BackendScope scope(backend_of(value));
    return broadcast_to(ones({}, value.dtype()), value.shape());
  }
  if (given.shape() != value.shape()) {
    fail<ShapeError>(
        "output_gradient must have the shape of the function's result, {}, but has {}.",
        value.shape(), given.shape());
  }
  return cast(given, value.dtype()).to(value.device());
}

}  // namespace

ValueAndGradients value_and_grad(const std::function<Tensor()>& function, const Tensors& sources,
                                 const Tensor& output_gradient) {
  if (!function) fail("There is no function to differentiate.");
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
  const Tensor first = first_gradient(value, output_gradient);
  if (std::optional<Tensors> summed = differentiate_over_ranks(tape, sources, value, first))
    return {std::move(value), std::move(*summed)};
  Tensors gradients = tape.differentiate(value, first);
  // An op such as `add` hands one gradient to both its inputs, but the caller may write to each.
  std::unordered_set<const Storage*> taken;
  if (output_gradient.defined()) taken.insert(impl(output_gradient).storage.get());
  for (std::size_t i = 0; i < sources.size(); ++i) {
    Tensor& gradient = gradients[i];
    if (!gradient.defined()) gradient = zeros_like(stop_gradient(sources[i]));
    const bool is_own = taken.insert(impl(gradient).storage.get()).second;
    if (!is_own || !gradient.is_contiguous()) gradient = copy(gradient);
  }
  return {std::move(value), std::move(gradients)};
}

Tensors grad(const std::function<Tensor()>& function, const Tensors& sources,
             const Tensor& output_gradient) {
  return value_and_grad(function, sources, output_gradient).gradients;
}

Tensor stop_gradient(const Tensor& x) {
  if (x.is_symbolic()) return graph_node("StopGradient", {x});
  Tensor result = untracked_view(x, impl(x).layout);
  StepTrace::note_stop_gradient(x, result);
  return result;
}

}  // namespace cornu
