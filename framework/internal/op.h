#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <cornu/framework/internal/backend.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/tensors.h>

namespace cornu::internal {

/// The shape and dtype of a result.
struct Spec {
  Shape shape;
  DType dtype = DType::float32;
};

/// What an op's kernel is given. The outputs are allocated and contiguous, and not all empty.
struct Forward {
  Backend& backend;
  const Tensors& inputs;
  const Tensors& outputs;
  bool will_differentiate = false;
  std::shared_ptr<SavedState> saved = {};  ///< For a fused call to leave its state in.
};

/// What an op's gradient is given.
struct Backward {
  Tensors inputs;   ///< Undefined unless the op keeps them.
  Tensors outputs;  ///< Likewise.
  std::vector<Spec> input_specs, output_specs;
  std::vector<bool> wanted;  ///< Which inputs need a gradient.
  Tensors gradients;         ///< Of the outputs. Undefined for one that nothing depended on.
  std::shared_ptr<SavedState> saved;

  const Tensor& gradient() const { return gradients.front(); }
};

class StepBuilder;

/// An op is data: its class is its kind, and its members are its attributes. The function that
/// users call validates, works out the results' shapes, and hands the op to `apply`.
class Op {
 public:
  virtual ~Op() = default;

  virtual std::string_view name() const = 0;
  /// Fills the outputs. Ops that only make views have nothing to run.
  virtual void run(Forward& /*call*/) const {}

  /// Whether `gradient` reads this input, given the inputs whose gradients are wanted.
  virtual bool keeps_input(std::size_t /*input*/, const std::vector<bool>& /*wanted*/) const {
    return false;
  }
  virtual bool keeps_outputs() const { return false; }
  /// Written with ops, so that it serves every backend and can be differentiated again. Returns one
  /// tensor per input; one that is not wanted, or is zero, may be undefined or left off the end.
  virtual Tensors gradient(const Backward& /*call*/) const { return {}; }

  /// Says what the op does in the terms of a traced cell's step. False if it cannot.
  virtual bool lower(StepBuilder& /*step*/) const { return false; }
};

/// Whether a gradient is being recorded through any of `tensors` on this thread.
bool is_tracked(const Tensors& tensors);
/// Whether a tape or a trace on this thread wants to hear of an op on `tensors`.
bool is_recorded(const Tensors& tensors);
/// Through how many nested `value_and_grad` calls; above 1, a gradient will be differentiated.
int tracking_depth(const Tensors& tensors);

/// Allocates the outputs and runs the kernel, unless an input is a placeholder.
Tensors execute(const Op& op, const Tensors& inputs, std::span<const Spec> results,
                std::shared_ptr<SavedState>* saved);
Tensors make_views(const Op& op, const Tensor& base, std::span<const Layout> layouts);
/// Adds the op to each tape that follows one of its inputs.
void record(const std::shared_ptr<const Op>& op, const Tensors& inputs, const Tensors& outputs,
            const std::shared_ptr<SavedState>& saved = {});

/// Whether `inputs` lie on more than one device.
bool are_scattered(const Tensors& inputs);
/// `inputs`, with those on the host moved to the device of the others.
Tensors gathered(const Op& op, const Tensors& inputs);

/// Runs `op`, where its inputs lie, and records it. An optional input that is left out is an
/// undefined tensor.
template <class O>
Tensors apply_many(O op, const Tensors& inputs, std::span<const Spec> results) {
  if (are_scattered(inputs)) {
    const Tensors together = gathered(op, inputs);
    return apply_many(std::move(op), together, results);
  }
  if (!is_recorded(inputs)) return execute(op, inputs, results, nullptr);
  std::shared_ptr<SavedState> saved;
  Tensors outputs = execute(op, inputs, results, &saved);
  record(std::make_shared<O>(std::move(op)), inputs, outputs, saved);
  return outputs;
}

template <class O>
Tensor apply_op(O op, const Tensors& inputs, const Spec& result) {
  return std::move(apply_many(std::move(op), inputs, {&result, 1}).front());
}

/// The same for an op whose results share the storage of `base`.
template <class O>
Tensors apply_views(O op, const Tensor& base, std::span<const Layout> layouts) {
  Tensors outputs = make_views(op, base, layouts);
  if (is_recorded(base)) record(std::make_shared<O>(std::move(op)), base, outputs);
  return outputs;
}

template <class O>
Tensor apply_view(O op, const Tensor& base, const Layout& layout) {
  return std::move(apply_views(std::move(op), base, {&layout, 1}).front());
}

}  // namespace cornu::internal
