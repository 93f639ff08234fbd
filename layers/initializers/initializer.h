#pragma once

#include <functional>

#include <cornu/framework/object.h>
#include <cornu/framework/tensor.h>

namespace cornu {

/// Gives a weight its first values.
class Initializer : public Object {
 public:
  static constexpr Family kFamily{"initializer", "keras.initializers", true};
  using Function = std::function<Tensor(const Shape& shape, DType dtype)>;

  /// What a lambda becomes. A model that has one can save its weights, but not its config.
  static Handle<Initializer> from_function(const Function& function);

  virtual Tensor operator()(const Shape& shape, DType dtype) const = 0;
};

/// The base of an initializer of your own.
template <class Derived>
using InitializerOf = Implements<Derived, Initializer>;

/// An initializer, the name of one, or a lambda.
using AnyInitializer = Handle<Initializer>;

}  // namespace cornu
