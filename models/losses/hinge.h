#pragma once

#include <cornu/models/losses/loss.h>

namespace cornu::losses {

/// The mean of max(1 - y_true * y_pred, 0). If all targets are 0 or 1, 0 stands for -1.
class Hinge : public LossOf<Hinge> {
 public:
  explicit Hinge(const LossOptions& options = {}) : Implements(options) { check_options(); }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// Hinge, with each term squared.
class SquaredHinge : public LossOf<SquaredHinge> {
 public:
  explicit SquaredHinge(const LossOptions& options = {}) : Implements(options) { check_options(); }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

/// How far the true class's score falls short of leading all others by 1. Targets are one-hot.
class CategoricalHinge : public LossOf<CategoricalHinge> {
 public:
  explicit CategoricalHinge(const LossOptions& options = {}) : Implements(options) {
    check_options();
  }

 protected:
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override;
};

}  // namespace cornu::losses
