#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <functional>
#include <ostream>
#include <string>
#include <vector>

#include <cornu/layers/recurrent/rnn.h>

namespace cornu::test {

/// Every design reads so many features. It is no multiple of any vector's length.
inline constexpr std::int64_t kFeatures = 5;

/// A cell as data.
struct Design {
  using Step = std::function<CellOutput(const Tensor& x, const Tensors& states, const Tensors& w)>;

  std::string name;
  std::vector<std::int64_t> states;
  std::int64_t output;
  std::vector<Shape> weights;
  Step step;
};

inline void PrintTo(const Design& design, std::ostream* stream) { *stream << design.name; }

class DesignedCell : public CellOf<DesignedCell> {
 public:
  explicit DesignedCell(Design design, DTypePolicy dtype = DType::float64);

  using Cell::sequence_dropout;
  using Cell::training;

  std::vector<std::int64_t> state_size() const override { return design_.states; }
  std::int64_t output_size() const override { return design_.output; }
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    return design_.step(x, states, weights_);
  }

 protected:
  void build(const Shape& input) const override;

 private:
  Design design_;
  std::vector<Weight> weights_;
};

/// Cells from the literature, and cells that try one corner of the tracer each.
std::vector<Design> all_designs();
Design design_named(const std::string& name);
Design lstm_design(std::int64_t units);

/// A built RNN whose weights are noise.
RNN layer_for(const Design& design, RNNOptions options = {},
              const DTypePolicy& dtype = DType::float64);

/// Whether the results and all gradients are the same on the fused path as on the unrolled one.
/// It fails if the layer cannot take the former.
::testing::AssertionResult paths_agree(const Layer& layer, const Tensor& x,
                                       const CallOptions& options = {}, double tolerance = 1e-10,
                                       int used = -1);

}  // namespace cornu::test
