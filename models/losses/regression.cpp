#include <cornu/models/losses/regression.h>

#include <cornu/framework/ops.h>

namespace cornu::losses {

MeanSquaredError::MeanSquaredError(const LossOptions& options) : Implements(options) {
  check_options();
}

Tensor MeanSquaredError::call(const Tensor& y_true, const Tensor& y_pred) const {
  return mean(square(y_pred - y_true), -1);
}

MeanAbsoluteError::MeanAbsoluteError(const LossOptions& options) : Implements(options) {
  check_options();
}

Tensor MeanAbsoluteError::call(const Tensor& y_true, const Tensor& y_pred) const {
  return mean(abs(y_pred - y_true), -1);
}

}  // namespace cornu::losses
