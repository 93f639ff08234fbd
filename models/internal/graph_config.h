#pragma once

// The part of a functional model's config that says how its layers are connected.

#include <vector>

#include <cornu/models/model.h>

namespace cornu::internal {

/// A map of "layers", "input_layers" and "output_layers".
Config write_graph(const Model& model);
/// Gives `model` the graph that such a map describes. Nodes must be in Keras 3's form, and be
/// numbered as it numbers them; kOwnNodeKey tells how to ask for Keras 2's rules.
void read_graph(const Model& model, const Config& config);

/// The layers for the entries of a config's "layers", with none in the place of an operation. One
/// UnsupportedError lists all that cornu cannot make.
std::vector<AnyLayer> read_layers(const std::vector<Config>& entries);

/// Whether an entry of "layers" is an operation. An .h5 file does not say so.
bool names_operation(const Config& entry);

}  // namespace cornu::internal
