#pragma once

// What `summary` and `plot_model` say of a model's layers.

#include <string>
#include <vector>

#include <cornu/layers/internal/node.h>
#include <cornu/models/model.h>

namespace cornu::internal {

/// The model's layers, with the operations that it runs among them.
std::vector<AnyLayer> shown_layers(const Model& model);

/// A tensor that a call takes, or the mask of one.
struct Connection {
  Tensor tensor;
  bool is_mask;
};

/// The symbolic tensors that `tensors` stand for, past `mask` and `with_mask`.
std::vector<Connection> sources_of(const Tensors& tensors);

/// The results of each of the model's calls of `layer`. Empty if they are not known.
std::vector<std::vector<Spec>> results_of_calls(const Model& model, const Layer& layer);
/// "(None, 3)", or for several "[(None, 3), (None, 4)]".
std::string shapes_text(const std::vector<Spec>& specs);

/// `Model::explain`, which also gives the layer that each row is about.
Explanation explain_layers(const Model& model, const ExplainOptions& options,
                           std::vector<AnyLayer>& owners);

}  // namespace cornu::internal
