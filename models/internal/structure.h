#pragma once

// Keras nests tensors in lists and dicts. Here such a structure is a Config, and its tensors lie
// beside it in a flat list.

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <cornu/framework/config.h>
#include <cornu/framework/internal/tagged.h>
#include <cornu/framework/tensors.h>

namespace cornu::internal {

/// What stands in a structure for the tensor at `position` of the flat list.
Config leaf(std::size_t position);
bool is_leaf(const Config& item);
std::size_t position_of(const Config& item);

/// A copy of `tree` in which `convert` has replaced each item that `matches`. It meets them in the
/// order in which Keras flattens: a map by its sorted keys.
Config map_items(const Config& tree, const std::function<bool(const Config&)>& matches,
                 const std::function<Config(const Config&)>& convert);

/// A copy of `structure` with what `write` gives for each leaf's tensor.
Config filled(const Config& structure, const Tensors& tensors,
              const std::function<Config(const Tensor&)>& write);

/// The tensors at the leaves of `structure`, in Keras's order.
Tensors flattened(const Config& structure, const Tensors& tensors);

/// A map if `tensors` have names, or else a list, or a bare leaf for one. It puts them in Keras's
/// order and takes their names away.
Config structure_of(Tensors& tensors);

/// For each leaf, the keys and positions that lead to it, joined by "_". Empty if there is no map.
std::vector<std::string> leaf_names(const Config& structure);

/// `tree`, with a list for each tuple.
Config without_tuples(const Config& tree);

}  // namespace cornu::internal
