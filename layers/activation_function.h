#pragma once

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include <cornu/framework/config.h>
#include <cornu/framework/tensor.h>

namespace cornu {

/// What a layer's `activation` option takes: one of Keras's names, or a function. A model that
/// uses a function cannot be saved.
class ActivationFunction {
 public:
  /// "linear": the identity.
  ActivationFunction();
  ActivationFunction(std::string_view name);
  ActivationFunction(const char* name) : ActivationFunction(std::string_view(name)) {}
  ActivationFunction(const std::string& name) : ActivationFunction(std::string_view(name)) {}
  template <class F>
  requires(!std::same_as<F, ActivationFunction> && std::is_invocable_r_v<Tensor, F, const Tensor&>)
      ActivationFunction(F function)
      : function_(std::move(function)) {}

  Tensor operator()(const Tensor& x) const;
  /// Keras's name for it, or nothing for a function.
  const std::string& name() const { return name_; }

  Config to_config() const;
  static ActivationFunction from_config(const Config& config);

 private:
  std::string name_;
  std::function<Tensor(const Tensor&)> function_;
};

}  // namespace cornu
