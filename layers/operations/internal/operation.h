#pragma once

#include <atomic>
#include <string>
#include <vector>

#include <cornu/layers/layer.h>
#include <cornu/layers/operations/internal/operation_table.h>

namespace cornu::internal {

/// Stands in a graph for one call of an op. Its inputs are that call's symbolic operands, in order.
class Operation : public LayerOf<Operation> {
 public:
  /// Adds the node. `operands` are in the rule's order, and may stop short.
  static Tensors add_node(const OperationRule& rule, std::vector<Argument> operands,
                          Config attributes, const std::string& name);

  std::string class_name() const override { return std::string(rule_->name); }
  const OperationRule& rule() const { return *rule_; }
  const Config& attributes() const { return attributes_; }
  /// All its operands, with `inputs` in the places of the symbolic ones.
  std::vector<Argument> operands(const Tensors& inputs) const;

 protected:
  Tensors call_all(const Tensors& inputs, const CallOptions& options) const override;
  bool casts_inputs() const override { return false; }
  /// A comparison is how masks are made, so it is not said to lose one.
  bool uses_mask() const override { return *gives_truths_; }
  bool works_step_by_step(int rank) const override;
  AnyLayer clone_layer() const override;

 private:
  Operation(const OperationRule& rule, std::vector<Argument> operands, Config attributes,
            const std::string& name);

  const OperationRule* rule_;
  /// A placeholder marks the place of each input.
  std::vector<Argument> operands_;
  Config attributes_;
  Shared<std::atomic<bool>> gives_truths_;
};

}  // namespace cornu::internal
