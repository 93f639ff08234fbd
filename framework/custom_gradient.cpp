#include <cornu/framework/custom_gradient.h>

#include <memory>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/ops/creation.h>

namespace cornu {

using namespace internal;

namespace {

class CustomGradientOp : public Op {
 public:
  explicit CustomGradientOp(GradientFunction function) : function_(std::move(function)) {}

  std::string_view name() const override { return "custom_gradient"; }
  bool keeps_input(std::size_t /*input*/, const std::vector<bool>& /*wanted*/) const override {
    return true;
  }
  bool keeps_outputs() const override { return true; }

  Tensors gradient(const Backward& call) const override {
    Tensors gradients = function_(call.gradient(), call.inputs, call.outputs.front());
    if (gradients.size() != call.inputs.size()) {
      fail("custom_gradient has {} inputs, but its gradient function returned {} tensors.",
           call.inputs.size(), gradients.size());
    }
    for (std::size_t i = 0; i < gradients.size(); ++i) {
      if (!gradients[i].defined() || !call.wanted[i]) continue;
      const auto& [shape, dtype] = call.input_specs[i];
      if (gradients[i].shape() != shape) {
        fail<ShapeError>("custom_gradient's input {} has the shape {}, but its gradient has {}.", i,
                         shape, gradients[i].shape());
      }
      gradients[i] = cast(gradients[i], dtype);
    }
    return gradients;
  }

 private:
  GradientFunction function_;
};

}  // namespace

Tensor custom_gradient(const Tensors& inputs,
                       const std::function<Tensor(const Tensors& inputs)>& function,
                       GradientFunction gradient) {
  if (!function || !gradient) fail("custom_gradient needs a function and its gradient.");
  Tensors constants = inputs;
  for (Tensor& input : constants) {
    if (input.is_symbolic()) {
      fail<UnsupportedError>(
          "custom_gradient cannot take a symbolic tensor. Call it inside a Lambda or a layer.");
    }
    input = stop_gradient(input);
  }
  const Tensor value = function(constants);
  if (!value.defined()) fail("custom_gradient's function returned an undefined tensor.");
  if (is_tracked(value)) {
    fail(
        "custom_gradient's function captured a tensor that needs a gradient, which would be lost. "
        "Make it one of the inputs.");
  }
  Tensor output = untracked_view(value, impl(value).layout);
  if (is_recorded(inputs))
    record(std::make_shared<CustomGradientOp>(std::move(gradient)), inputs, output);
  return output;
}

}  // namespace cornu
