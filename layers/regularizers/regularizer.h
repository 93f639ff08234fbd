#pragma once

#include <functional>

#include <cornu/framework/object.h>
#include <cornu/framework/tensor.h>

namespace cornu {

/// A penalty on a weight or on a layer's output, which training adds to the loss.
class Regularizer : public Object {
 public:
  static constexpr Family kFamily{"regularizer", "keras.regularizers", true};
  using Function = std::function<Tensor(const Tensor& x)>;

  /// What a lambda becomes. A model that has one can save its weights, but not its config.
  static Handle<Regularizer> from_function(const Function& function);

  /// A scalar.
  virtual Tensor operator()(const Tensor& x) const = 0;
};

/// The base of a regularizer of your own.
template <class Derived>
using RegularizerOf = Implements<Derived, Regularizer>;

/// A regularizer, the name of one, a lambda, or none.
using AnyRegularizer = Handle<Regularizer>;

}  // namespace cornu
