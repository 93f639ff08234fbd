#pragma once

#include <cornu/framework/object.h>
#include <cornu/framework/tensor.h>

namespace cornu {

/// Gives a weight its first values.
class Initializer : public Object {
 public:
  static constexpr Family kFamily{"initializer", "keras.initializers"};

  virtual Tensor operator()(const Shape& shape, DType dtype) const = 0;
};

template <class Derived>
using InitializerOf = Implements<Derived, Initializer>;

/// An initializer, or the name of one.
using AnyInitializer = Handle<Initializer>;

}  // namespace cornu
