#pragma once

#include <memory>
#include <vector>

#include <cornu/models/inference/internal/lanes.h>
#include <cornu/models/model.h>

namespace cornu::internal {

class Graph;
class KerasGraph;
/// The optimizer, losses and metrics of a compiled model.
struct Compilation;

struct ModelState {
  bool sequential = false;
  /// Whether it is of a class derived from ModelOf. It may have a graph all the same.
  bool subclassed = false;
  /// A Sequential's layers, its InputLayer first once that is known; or a functional model's.
  std::vector<AnyLayer> stack;
  /// Null until the input's shape is known, and for a model that has only a `call`.
  std::shared_ptr<const Graph> graph;
  /// Null unless the model is functional.
  std::shared_ptr<const KerasGraph> keras;
  /// How Keras nests the graph's inputs and outputs: a leaf, a list or a map (see structure.h).
  Config input_structure, output_structure;
  std::shared_ptr<Compilation> compilation;
  Lanes lanes;
};

struct ModelAccess {
  static ModelState& state(const Model& model) { return *model.model_; }
};

/// Gives `model` its graph, which makes it built. The tensors are in the order of the structures.
void adopt_graph(const Model& model, Tensors inputs, Tensors outputs, Config input_structure,
                 Config output_structure);
/// The same for tensors as a program gives them: one, several, or several by name.
void adopt_graph(const Model& model, Tensors inputs, Tensors outputs);

/// `x` with the rank and the dtype of `declared`, an input of a model.
Tensor conformed(const Tensor& x, const Tensor& declared);

/// Puts `input` before the layers of a Sequential that has no Input yet, and builds them.
void start_stack(const Model& model, const Tensor& input);

}  // namespace cornu::internal
