#pragma once

#include <string>

#include <cornu/models/losses/loss.h>

namespace cornu::losses {

/// A lambda as a loss, with a name or a reduction. A file does not hold it: compile again after
/// loading.
class LossFunctionWrapper : public LossOf<LossFunctionWrapper> {
 public:
  explicit LossFunctionWrapper(Function fn, const LossOptions& options = {});
  explicit LossFunctionWrapper(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;
  std::string default_name() const override { return "lambda"; }
  Tensor prepare_targets(const Tensor& y_true, const Tensor& y_pred) const override;
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;

 private:
  Function function_;
};

}  // namespace cornu::losses
