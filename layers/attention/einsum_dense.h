#pragma once

#include <string>

#include <cornu/framework/integer_list.h>
#include <cornu/layers/activation_function.h>
#include <cornu/layers/layer.h>

namespace cornu {

/// The options of EinsumDense.
struct EinsumDenseOptions {
  ActivationFunction activation = {};
  /// The letters of the result along which a bias varies. With none, there is no bias.
  std::string bias_axes = {};
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer bias_initializer = "zeros";
  AnyRegularizer kernel_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  AnyConstraint kernel_constraint = {};
  AnyConstraint bias_constraint = {};
  AnyRegularizer activity_regularizer = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// activation(einsum(equation, {x, kernel}) + bias).
class EinsumDense : public LayerOf<EinsumDense> {
 public:
  /// `equation` is like "ab,bc->ac", "...b,bc->...c" or "ab...,bc->ac...". `output_shape` lacks the
  /// batch axis and those behind "..."; it may hold `kAnySize` where the input gives the size.
  EinsumDense(std::string equation, IntegerList output_shape,
              const EinsumDenseOptions& options = {});
  explicit EinsumDense(Blank /*unused*/) {}

  const Weight& kernel() const { return kernel_; }
  /// Undefined unless there are `bias_axes`.
  const Weight& bias() const { return bias_; }

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  void build(const Shape& input) const override;
  Tensor call(const Tensor& x) const override;
  bool works_step_by_step(int rank) const override;

 private:
  /// The three terms of the equation, less any ellipsis.
  struct Letters {
    std::string input, kernel, output;
    bool open_left = false, open_right = false;
  };

  void parse_equation(const Fields& fields);
  /// The size for a letter of the equation, given a checked input.
  std::int64_t size_of_letter(char letter, const Shape& input) const;
  int input_axis(char letter, int rank) const;
  /// How many last axes of the input the kernel takes, if this is a plain Dense; else 0.
  int dense_axes() const;

  std::string equation_;
  IntegerList output_shape_;
  EinsumDenseOptions options_;
  Letters letters_;
  Weight kernel_;
  Weight bias_;
};

}  // namespace cornu
