#pragma once

#include <cornu/framework/object.h>
#include <cornu/framework/tensor.h>

namespace cornu {

/// A rule that the optimizer puts a weight through after each update.
class Constraint : public Object {
 public:
  static constexpr Family kFamily{"constraint", "keras.constraints"};

  /// The values that `w` is to have instead.
  virtual Tensor operator()(const Tensor& w) const = 0;
};

template <class Derived>
using ConstraintOf = Implements<Derived, Constraint>;

/// A constraint, the name of one, or none.
using AnyConstraint = Handle<Constraint>;

}  // namespace cornu
