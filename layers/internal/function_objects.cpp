// The initializers, regularizers and constraints that lambdas become.
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/constraints/constraint.h>
#include <cornu/layers/initializers/initializer.h>
#include <cornu/layers/regularizers/regularizer.h>

namespace cornu {

namespace {

template <class Base, class... Arguments>
class FromFunction : public Implements<FromFunction<Base, Arguments...>, Base> {
 public:
  explicit FromFunction(typename Base::Function function) : function_(std::move(function)) {
    if (!function_) internal::fail("The function given as {} is empty.", Base::kFamily.noun);
  }

  Tensor operator()(Arguments... arguments) const override { return function_(arguments...); }

 protected:
  std::string label() const override { return internal::text("The {}", Base::kFamily.noun); }
  // Unlike a loss, it cannot be left out when the file is loaded, so no such file is written.
  void describe(Fields& /*fields*/) override {
    internal::fail<UnsupportedError>(
        "A C++ function cannot be saved. Make it a class and register that, or save the weights "
        "alone with save_weights.");
  }

 private:
  typename Base::Function function_;
};

}  // namespace

AnyConstraint Constraint::from_function(const Function& function) {
  return FromFunction<Constraint, const Tensor&>(function);
}

AnyInitializer Initializer::from_function(const Function& function) {
  return FromFunction<Initializer, const Shape&, DType>(function);
}

AnyRegularizer Regularizer::from_function(const Function& function) {
  return FromFunction<Regularizer, const Tensor&>(function);
}

}  // namespace cornu
