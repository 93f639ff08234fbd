#pragma once

#include <string>
#include <utility>

#include <cornu/layers/merging/merge.h>

namespace cornu {

/// The options of Dot.
struct DotOptions {
  /// Scales both inputs to length 1 along their axes first, which gives the cosine similarity.
  bool normalize = false;
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// For each sample, the dot product of two inputs over one axis of each. The result has the batch
/// axis, the other axes of the first input, and then those of the second; or else is (batch, 1).
/// It ends a mask.
class Dot : public LayerOf<Dot, detail::Merge> {
 public:
  explicit Dot(int axes, const DotOptions& options = {});
  /// With an axis for each input: `Dot({2, 1})`.
  explicit Dot(std::pair<int, int> axes, const DotOptions& options = {});
  explicit Dot(Blank /*unused*/) : LayerOf(LayerOptions{}, false) {}

 protected:
  void describe(Fields& fields) override;
  void check_inputs(const Tensors& inputs, const CallOptions& options) const override;
  bool works_step_by_step(int rank) const override;

 private:
  Tensor merge(const Tensors& inputs) const override;

  std::pair<int, int> axes_ = {-1, -1};
  bool normalize_ = false;
};

}  // namespace cornu
