#pragma once

#include <string>

#include <cornu/layers/layer.h>

namespace cornu {

/// The options of Add, Subtract, Multiply, Average, Maximum and Minimum.
struct MergeOptions {
  /// Keras 2's rules for masks: a step is kept where every masked input keeps it, and values are
  /// merged as they are. Loading a Keras 2 model sets it; set it yourself for Keras 2 weights
  /// alone. Keras 3 ignores this option in a file.
  bool keras2_rules = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

namespace detail {

/// What the merging layers have in common.
class Merge : public Layer {
 protected:
  Merge(const LayerOptions& options, bool keras2_rules);

  bool keras2_rules() const { return keras2_rules_; }
  void require_two(const Tensors& inputs) const;
  /// The result, with its mask.
  virtual Tensor merge(const Tensors& inputs) const = 0;

  void describe(Fields& fields) override;
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;
  bool uses_mask() const override { return true; }

 private:
  bool keras2_rules_;
};

/// Merges element by element.
class ElementwiseMerge : public Merge {
 protected:
  explicit ElementwiseMerge(const MergeOptions& options);

  /// The inputs have one rank. They carry a mask only where it is to count.
  virtual Tensor combine(const Tensors& inputs) const = 0;

  Tensor merge(const Tensors& inputs) const override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  bool works_step_by_step(int /*rank*/) const override { return true; }
};

}  // namespace detail

/// The sum of its inputs: `Add()({x, y})`.
///
/// Here and in the other layers that take MergeOptions, an input of lower rank gains axes after the
/// batch axis, and sizes of 1 are broadcast. The result keeps a step that any input keeps, and has
/// no mask unless all do.
class Add : public LayerOf<Add, detail::ElementwiseMerge> {
 public:
  explicit Add(const MergeOptions& options = {}) : LayerOf(options) {}

 private:
  Tensor combine(const Tensors& inputs) const override;
};

/// The first of two inputs less the second.
class Subtract : public LayerOf<Subtract, detail::ElementwiseMerge> {
 public:
  explicit Subtract(const MergeOptions& options = {}) : LayerOf(options) {}

 protected:
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;

 private:
  Tensor combine(const Tensors& inputs) const override;
};

/// The product of its inputs. A masked step counts as 1, and gives 0 if it is masked in all.
class Multiply : public LayerOf<Multiply, detail::ElementwiseMerge> {
 public:
  explicit Multiply(const MergeOptions& options = {}) : LayerOf(options) {}

 private:
  Tensor combine(const Tensors& inputs) const override;
};

/// The mean of its inputs.
class Average : public LayerOf<Average, detail::ElementwiseMerge> {
 public:
  explicit Average(const MergeOptions& options = {}) : LayerOf(options) {}

 private:
  Tensor combine(const Tensors& inputs) const override;
};

/// The largest of its inputs, leaving out masked steps.
class Maximum : public LayerOf<Maximum, detail::ElementwiseMerge> {
 public:
  explicit Maximum(const MergeOptions& options = {}) : LayerOf(options) {}

 private:
  Tensor combine(const Tensors& inputs) const override;
};

/// The smallest of its inputs, leaving out masked steps.
class Minimum : public LayerOf<Minimum, detail::ElementwiseMerge> {
 public:
  explicit Minimum(const MergeOptions& options = {}) : LayerOf(options) {}

 private:
  Tensor combine(const Tensors& inputs) const override;
};

/// The options of Concatenate.
struct ConcatenateOptions {
  int axis = -1;
  /// As in MergeOptions.
  bool keras2_rules = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Joins its inputs along `axis`. Masks are joined too if that is one of their axes; otherwise the
/// result keeps a step that any input keeps, and an input with no mask keeps them all.
class Concatenate : public LayerOf<Concatenate, detail::Merge> {
 public:
  explicit Concatenate(const ConcatenateOptions& options = {});

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  bool works_step_by_step(int rank) const override { return (axis_ < 0 ? rank : 0) + axis_ > 1; }

 private:
  Tensor merge(const Tensors& inputs) const override;

  int axis_;
};

}  // namespace cornu
