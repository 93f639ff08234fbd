#pragma once

#include <functional>

#include <cornu/framework/config.h>
#include <cornu/layers/internal/node.h>

namespace cornu::internal {

// An op on symbolic tensors adds a node whose layer stands for that one call, and holds its
// constant operands. Keras lists such operations among the "layers" of a functional model's
// config, but not in `Model.layers` or in a weights file.

bool is_operation(const Layer& layer);

/// The entry in a config's "layers" for an operation's node: module, class_name, config,
/// registered_name, name and inbound_nodes. `refer` writes a reference to a symbolic tensor.
Config operation_entry(const Node& node, const std::function<Config(const Tensor&)>& refer);

/// Whether an entry in a config's "layers" is an operation, known or not.
bool is_operation_entry(const Config& entry);
bool is_known_operation(const Config& entry);

/// Adds the node for one of the entry's `inbound_nodes`. `resolve` reads a "__keras_tensor__".
Tensors apply_operation_entry(const Config& entry, const Config& inbound_node,
                              const std::function<Tensor(const Config&)>& resolve);

}  // namespace cornu::internal
