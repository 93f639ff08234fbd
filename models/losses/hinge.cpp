#include <cornu/models/losses/hinge.h>

#include <cornu/framework/ops.h>

namespace cornu::losses {

namespace {

Tensor shortfall(const Tensor& y_true, const Tensor& y_pred) {
  const Tensor signs = where(all((y_true == 0) | (y_true == 1)), 2 * y_true - 1, y_true);
  return maximum(1 - signs * y_pred, 0);
}

}  // namespace

Tensor Hinge::call(const Tensor& y_true, const Tensor& y_pred) const {
  return mean(shortfall(y_true, y_pred), -1);
}

Tensor SquaredHinge::call(const Tensor& y_true, const Tensor& y_pred) const {
  return mean(square(shortfall(y_true, y_pred)), -1);
}

Tensor CategoricalHinge::call(const Tensor& y_true, const Tensor& y_pred) const {
  return maximum(max((1 - y_true) * y_pred, -1) - sum(y_true * y_pred, -1) + 1, 0);
}

}  // namespace cornu::losses
