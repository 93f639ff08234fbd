#pragma once

#include <cornu/layers/constraints/constraint.h>
#include <cornu/layers/one_or_more.h>

namespace cornu::constraints {

/// Sets negative values to 0.
class NonNeg : public ConstraintOf<NonNeg> {
 public:
  Tensor operator()(const Tensor& w) const override;
};

/// The options of MaxNorm and UnitNorm.
struct NormOptions {
  /// The axes that each norm spans. For a Dense kernel, 0 gives one norm for each unit.
  OneOrMore<int> axis = 0;
};

/// Scales down whatever has a norm above `max_value`.
class MaxNorm : public ConstraintOf<MaxNorm> {
 public:
  explicit MaxNorm(double max_value = 2.0, const NormOptions& options = {});

  Tensor operator()(const Tensor& w) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  double max_value_;
  OneOrMore<int> axis_;
};

/// Scales to a norm of 1.
class UnitNorm : public ConstraintOf<UnitNorm> {
 public:
  explicit UnitNorm(const NormOptions& options = {}) : axis_(options.axis) {}

  Tensor operator()(const Tensor& w) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  OneOrMore<int> axis_;
};

/// The options of MinMaxNorm.
struct MinMaxNormOptions {
  double min_value = 0.0;
  double max_value = 1.0;
  /// How much of the way into the range each step goes.
  double rate = 1.0;
  OneOrMore<int> axis = 0;
};

/// Scales the norm into a range.
class MinMaxNorm : public ConstraintOf<MinMaxNorm> {
 public:
  explicit MinMaxNorm(const MinMaxNormOptions& options = {});

  Tensor operator()(const Tensor& w) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  MinMaxNormOptions options_;
};

}  // namespace cornu::constraints
