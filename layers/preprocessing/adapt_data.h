#pragma once

#include <functional>

#include <cornu/framework/error.h>
#include <cornu/framework/tensor.h>

namespace cornu {

/// What `adapt` learns from: a tensor, or one pass over the inputs of a `Dataset`.
class AdaptData {
 public:
  using Visitor = std::function<void(const Tensor&)>;

  AdaptData(const Tensor& tensor) : each_([tensor](const Visitor& visit) { visit(tensor); }) {}
  // A template, as layers cannot name Dataset.
  template <class D>
  requires requires(const D& dataset) { (*dataset.begin()).x; }
  AdaptData(const D& dataset)
      : each_([dataset](const Visitor& visit) {
          if (dataset.is_endless()) throw ValueError("adapt needs data with an end. Use take.");
          for (const auto& batch : dataset) {
            if (batch.x.size() != 1) throw ValueError("adapt takes one input. Pick it with map.");
            visit(batch.x.front());
          }
        }) {}

  /// Hands each batch to `visit`.
  void for_each(const Visitor& visit) const { each_(visit); }

 private:
  std::function<void(const Visitor&)> each_;
};

}  // namespace cornu
