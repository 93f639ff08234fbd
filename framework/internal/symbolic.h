#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <cornu/framework/config.h>
#include <cornu/framework/ops/operand.h>
#include <cornu/framework/tensors.h>

namespace cornu::internal {

// An op that is given a symbolic tensor computes nothing. It adds a node to the tensor's graph,
// under the class name and with the arguments that Keras's own operation has.

/// An operand of such a node: a tensor, a list of operands, or else a plain value.
struct Argument {
  Argument() = default;
  Argument(const Tensor& given) : tensor(given) {}
  Argument(const Operand& given);
  Argument(const Tensors& given) : items(std::in_place, given.begin(), given.end()) {}
  explicit Argument(Config given) : value(std::move(given)) {}

  Tensor tensor;
  std::optional<std::vector<Argument>> items;
  Config value;
};

using Attributes = std::initializer_list<std::pair<std::string_view, Config>>;

bool any_symbolic(const Operand& a, const Operand& b);
bool any_symbolic(const Tensors& tensors);

/// The layers' room, which knows graphs, defines it.
Tensors graph_nodes(std::string_view operation, std::vector<Argument> operands,
                    Attributes attributes = {});
/// The same for an operation with one result.
Tensor graph_node(std::string_view operation, std::vector<Argument> operands,
                  Attributes attributes = {});

// Attributes, as Keras writes them.

Config config_of(Scalar number);
/// `kAnySize` stays -1.
Config config_of(const Shape& sizes);
/// Null for all axes.
Config config_of(const Axes& axes, const Tensor& x);
Config config_of(std::optional<int> axis);
Config config_of(std::optional<DType> dtype);
Config config_of(std::span<const Index> subscript);

}  // namespace cornu::internal
