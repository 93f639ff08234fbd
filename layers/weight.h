#pragma once

#include <memory>
#include <string>

#include <cornu/framework/ops/operand.h>
#include <cornu/layers/constraints/constraint.h>
#include <cornu/layers/regularizers/regularizer.h>

namespace cornu {

namespace internal {
struct WeightAccess;
}

/// A tensor that a layer or an optimizer owns, Keras's Variable. It starts as an empty slot that
/// copies share, so that all of them see what `add_weight` later puts there.
class Weight : public Tensor {
 public:
  Weight();
  /// A weight of no layer, which starts as a copy of `value`.
  Weight(const Tensor& value, std::string name, bool trainable = true);

  /// "kernel"
  const std::string& name() const;
  /// "dense/kernel"
  const std::string& path() const;
  bool trainable() const;
  void set_trainable(bool trainable) const;
  const AnyRegularizer& regularizer() const;
  const AnyConstraint& constraint() const;

  /// Overwrites the values. `value` is cast, and must have this shape. No gradient flows through.
  void assign(const Tensor& value) const;
  void assign(Scalar value) const { Tensor::assign(value); }

  ///@{
  /// Unlike a plain Tensor's, these overwrite the values, so that `w -= rate * gradient` trains.
  const Weight& operator+=(const Operand& value) const;
  const Weight& operator-=(const Operand& value) const;
  const Weight& operator*=(const Operand& value) const;
  const Weight& operator/=(const Operand& value) const;
  ///@}

  /// Whether both are one weight.
  bool is(const Weight& other) const { return info_ == other.info_; }

 private:
  friend internal::WeightAccess;
  struct Info;
  std::shared_ptr<Info> info_;
};

}  // namespace cornu
