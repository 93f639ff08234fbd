#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include <cornu/layers/layer.h>

namespace cornu {

/// A C++ function of a `const Tensor&`, or of `const Tensors&`. It returns a Tensor or Tensors.
class LambdaFunction {
 public:
  LambdaFunction() = default;
  template <std::invocable<const Tensors&> F>
  requires(!std::same_as<F, LambdaFunction>) LambdaFunction(F function)
      : function_(std::move(function)) {}
  template <std::invocable<const Tensor&> F>
  requires(!std::invocable<F, const Tensors&>) LambdaFunction(F function)
      : function_([one = std::move(function)](const Tensors& inputs) -> Tensors {
          return one(only(inputs));
        }) {}

  bool has_value() const { return static_cast<bool>(function_); }
  Tensors operator()(const Tensors& inputs) const { return function_(inputs); }

 private:
  static const Tensor& only(const Tensors& inputs);

  std::function<Tensors(const Tensors&)> function_;
};

/// Names a function, so that `Lambda(name)` can be saved and loaded. It also stands in for the
/// Python code of a Lambda in a Keras file, if the layer or its function has that name. It replaces
/// any earlier function of that name, for the layers that are made afterwards.
void register_lambda(const std::string& name, LambdaFunction function);

/// The options of Lambda.
struct LambdaOptions {
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Applies a function that is written with ops. A file holds no code, so only a Lambda that was
/// made from a registered name can be saved.
class Lambda : public LayerOf<Lambda> {
 public:
  explicit Lambda(LambdaFunction function, const LambdaOptions& options = {});
  explicit Lambda(std::string_view registered_name, const LambdaOptions& options = {});
  explicit Lambda(Blank /*unused*/) {}

 protected:
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;
  void describe(Fields& fields) override;

 private:
  void load_function(Fields& fields);

  LambdaFunction function_;
  std::string function_name_;
};

}  // namespace cornu
