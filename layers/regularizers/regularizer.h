#pragma once

#include <cornu/framework/object.h>
#include <cornu/framework/tensor.h>

namespace cornu {

/// A penalty on a weight or on a layer's output, which training adds to the loss.
class Regularizer : public Object {
 public:
  static constexpr Family kFamily{"regularizer", "keras.regularizers"};

  /// A scalar.
  virtual Tensor operator()(const Tensor& x) const = 0;
};

template <class Derived>
using RegularizerOf = Implements<Derived, Regularizer>;

/// A regularizer, the name of one, or none.
using AnyRegularizer = Handle<Regularizer>;

}  // namespace cornu
