#pragma once

#include <functional>

#include <cornu/framework/object.h>
#include <cornu/framework/tensor.h>

namespace cornu {

/// A rule that the optimizer puts a weight through after each update.
class Constraint : public Object {
 public:
  static constexpr Family kFamily{"constraint", "keras.constraints", true};
  using Function = std::function<Tensor(const Tensor& w)>;

  /// What a lambda becomes. A model that has one can save its weights, but not its config.
  static Handle<Constraint> from_function(const Function& function);

  /// The values that `w` is to have instead.
  virtual Tensor operator()(const Tensor& w) const = 0;
};

/// The base of a constraint of your own.
template <class Derived>
using ConstraintOf = Implements<Derived, Constraint>;

/// A constraint, the name of one, a lambda, or none.
using AnyConstraint = Handle<Constraint>;

}  // namespace cornu
