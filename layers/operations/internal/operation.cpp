#include <cornu/layers/operations/internal/operation.h>

#include <algorithm>
#include <functional>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/creation.h>

namespace cornu::internal {

namespace {

void for_each_tensor(std::vector<Argument>& operands, const std::function<void(Tensor&)>& visit) {
  for (Argument& operand : operands) {
    if (operand.tensor.defined()) visit(operand.tensor);
    if (operand.items) for_each_tensor(*operand.items, visit);
  }
}

bool after_steps(const Shape& axes, int rank) {
  return std::all_of(axes.begin(), axes.end(),
                     [&](std::int64_t axis) { return (axis < 0 ? axis + rank : axis) > 1; });
}

bool takes_all_steps(const std::vector<Index>& key, int rank) {
  const auto named = std::count_if(key.begin(), key.end(), [](const Index& index) {
    return index.kind == Index::Kind::position || index.kind == Index::Kind::slice;
  });
  std::int64_t whole_axes = 0;
  for (const Index& index : key) {
    const auto& [start, stop, step] = index.slice;
    if (index.kind == Index::Kind::ellipsis) {
      whole_axes += rank - named;
    } else if (index.kind == Index::Kind::slice && start.value_or(0) == 0 && !stop && step == 1) {
      ++whole_axes;
    } else {
      return whole_axes >= 2;
    }
  }
  return true;
}

}  // namespace

Operation::Operation(const OperationRule& rule, std::vector<Argument> operands, Config attributes,
                     const std::string& name)
    : LayerOf(LayerOptions{.name = name}),
      rule_(&rule),
      operands_(std::move(operands)),
      attributes_(std::move(attributes)) {
  check_options();
}

Tensors Operation::add_node(const OperationRule& rule, std::vector<Argument> operands,
                            Config attributes, const std::string& name) {
  Tensors inputs;
  for_each_tensor(operands, [&](Tensor& tensor) {
    if (tensor.is_symbolic()) {
      inputs.push_back(std::exchange(tensor, placeholder({}, DType::float32)));
    } else if (is_placeholder(tensor)) {
      fail<UnsupportedError>("{} cannot take a symbolic tensor inside a layer's call.", rule.name);
    } else if (impl(tensor).storage->holds_weight) {
      fail<UnsupportedError>(
          "{} was given a symbolic tensor and a weight, which the model would copy and never "
          "train. Use the weight in a layer of your own, or clone() it if a constant is meant.",
          rule.name);
    } else {
      tensor = stop_gradient(tensor).clone();
    }
  });
  if (rule.operands != "*") operands.resize(words_of(rule.operands).size());
  return Operation(rule, std::move(operands), std::move(attributes), name).outputs(inputs);
}

std::vector<Argument> Operation::operands(const Tensors& inputs) const {
  std::vector<Argument> all = operands_;
  std::size_t next = 0;
  for_each_tensor(all, [&](Tensor& tensor) {
    if (is_placeholder(tensor)) tensor = inputs.at(next++);
  });
  return all;
}

Tensors Operation::call_all(const Tensors& inputs, const CallOptions& /*options*/) const {
  std::vector<Argument> given = operands(inputs);
  // NumPy's constants are float64, and as in Keras they do not widen a model.
  const auto is_wide = [](const Tensor& tensor) { return tensor.dtype() == DType::float64; };
  if (std::none_of(inputs.begin(), inputs.end(), is_wide)) {
    for_each_tensor(given, [&](Tensor& tensor) {
      if (is_wide(tensor)) tensor = cast(tensor, DType::float32);
    });
  }
  Tensors results = rule_->run(OperationCall(*rule_, given, attributes_));
  for (Tensor& result : results) {
    if (result.mask().defined()) result = result.with_mask({});
  }
  *gives_truths_ = !results.empty() && results.front().dtype() == DType::bool_;
  return results;
}

bool Operation::works_step_by_step(int rank) const {
  const OperationCall call(*rule_, operands_, attributes_);
  std::vector<Argument> constants = operands_;
  bool constant_has_steps = false;
  for_each_tensor(constants, [&](const Tensor& tensor) {
    const int steps_axis = tensor.rank() - rank + 1;
    constant_has_steps = constant_has_steps || (steps_axis >= 0 && steps_axis < tensor.rank() &&
                                                tensor.shape()[steps_axis] != 1);
  });
  switch (rule_->steps) {
    case Steps::mixed:
      return false;
    case Steps::apart:
      return !constant_has_steps;
    case Steps::along_axis:
      return !constant_has_steps && call.has("axis") && after_steps(call.sizes("axis"), rank);
    case Steps::along_last:
      return !constant_has_steps &&
             after_steps(call.has("axis") ? call.sizes("axis") : Shape{-1}, rank);
    case Steps::new_axis:
      return !constant_has_steps && call.has("axis") && after_steps(call.sizes("axis"), rank + 1);
    case Steps::subscript:
      return !operands_[1].tensor.defined() &&
             takes_all_steps(subscript_of(call.value("key")), rank);
    case Steps::product:
      return rank > 2 && operands_[1].tensor.defined() && operands_[1].tensor.rank() == 2;
  }
  return false;
}

AnyLayer Operation::clone_layer() const {
  return Operation(*rule_, operands_, attributes_, name());
}

Tensors graph_nodes(std::string_view operation, std::vector<Argument> operands,
                    Attributes attributes) {
  const OperationRule* rule = find_operation(operation);
  if (rule == nullptr) fail<UnsupportedError>("{} cannot be a node of a graph.", operation);
  return Operation::add_node(*rule, std::move(operands), Config::map(attributes), {});
}

}  // namespace cornu::internal
