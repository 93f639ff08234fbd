#include <cornu/models/metrics/regression.h>

#include <cornu/models/losses/regression.h>

namespace cornu::metrics {

Tensor MeanSquaredError::call(const Tensor& y_true, const Tensor& y_pred) const {
  return losses::MeanSquaredError().values(y_true, y_pred);
}

Tensor MeanAbsoluteError::call(const Tensor& y_true, const Tensor& y_pred) const {
  return losses::MeanAbsoluteError().values(y_true, y_pred);
}

}  // namespace cornu::metrics
