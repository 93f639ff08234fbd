#pragma once

#include <cornu/layers/initializers/initializer.h>

namespace cornu::initializers {

/// 0 everywhere.
class Zeros : public InitializerOf<Zeros> {
 public:
  Tensor operator()(const Shape& shape, DType dtype) const override;
};

/// 1 everywhere.
class Ones : public InitializerOf<Ones> {
 public:
  Tensor operator()(const Shape& shape, DType dtype) const override;
};

/// One number, or given values. Those are saved in a model's config, so keep them small.
class Constant : public InitializerOf<Constant> {
 public:
  explicit Constant(double value = 0.0);
  /// `value` is copied, and broadcast to the weight's shape.
  explicit Constant(const Tensor& value);

  Tensor operator()(const Shape& shape, DType dtype) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  /// A tensor that turns into a config only when one is asked for.
  struct Value {
    Tensor tensor;

    Config to_config() const;
    static Value from_config(const Config& config);
  };

  Value value_;
};

/// The options of Identity.
struct IdentityOptions {
  double gain = 1.0;
};

/// `gain` on the main diagonal of a matrix. A layer has this name too, so write
/// `initializers::Identity`.
class Identity : public InitializerOf<Identity> {
 public:
  explicit Identity(const IdentityOptions& options = {}) : options_(options) {}

  Tensor operator()(const Shape& shape, DType dtype) const override;

 protected:
  void describe(Fields& fields) override;

 private:
  IdentityOptions options_;
};

}  // namespace cornu::initializers
