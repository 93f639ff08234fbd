#pragma once

#include <initializer_list>

#include <cornu/layers/layer.h>

namespace cornu {

/// Gives each sample another shape, in which one size may be -1.
class Reshape : public LayerOf<Reshape> {
 public:
  explicit Reshape(const Shape& target_shape, const LayerOptions& options = {});
  explicit Reshape(std::initializer_list<Integer> target_shape, const LayerOptions& options = {})
      : Reshape(Shape(target_shape), options) {}
  explicit Reshape(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensor call(const Tensor& x) const override;

 private:
  Shape target_shape_;
};

/// Reorders the axes after the batch's, which count from 1: `Permute({2, 1})` swaps two.
class Permute : public LayerOf<Permute> {
 public:
  explicit Permute(const Shape& dims, const LayerOptions& options = {});
  explicit Permute(std::initializer_list<Integer> dims, const LayerOptions& options = {})
      : Permute(Shape(dims), options) {}
  explicit Permute(Blank /*unused*/) {}

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  Tensor call(const Tensor& x) const override;
  bool works_step_by_step(int rank) const override { return rank > 2 && dims_.front() == 1; }

 private:
  Shape dims_;
};

/// Returns its inputs, with their masks.
class Identity : public LayerOf<Identity> {
 public:
  explicit Identity(const LayerOptions& options = {});

 protected:
  Tensor call(const Tensor& x) const override { return x; }
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;
  bool uses_mask() const override { return true; }
  bool works_step_by_step(int /*rank*/) const override { return true; }
};

}  // namespace cornu
