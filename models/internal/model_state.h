#pragma once

#include <memory>
#include <vector>

#include <cornu/models/model.h>

namespace cornu::internal {

class Graph;
/// The optimizer, losses and metrics of a compiled model.
struct Compilation;

struct ModelState {
  bool sequential = false;
  /// A Sequential's layers, its InputLayer first once that is known.
  std::vector<AnyLayer> stack;
  /// Null until the input's shape is known.
  std::shared_ptr<const Graph> graph;
  std::shared_ptr<Compilation> compilation;
};

struct ModelAccess {
  static ModelState& state(const Model& model) { return *model.model_; }
};

/// Gives `model` its graph, which makes it built.
void adopt_graph(const Model& model, Tensors inputs, Tensors outputs);

/// Puts `input` before the layers of a Sequential that has no Input yet, and builds them.
void start_stack(const Model& model, const Tensor& input);

}  // namespace cornu::internal
