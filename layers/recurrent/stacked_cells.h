#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <cornu/layers/recurrent/cell.h>

namespace cornu {

/// The options of StackedRNNCells.
struct StackedRNNCellsOptions {
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// Cells that act as one: each reads the output of the one before it. The states are those of the
/// first cell, then those of the second, and so on, in one flat list. In an `RNN`, each cell takes
/// the path that it would take alone.
class StackedRNNCells : public CellOf<StackedRNNCells> {
 public:
  /// The cells are shared, with their weights.
  explicit StackedRNNCells(const std::vector<AnyLayer>& cells,
                           const StackedRNNCellsOptions& options = {});
  explicit StackedRNNCells(Blank /*unused*/) {}

  const std::vector<AnyLayer>& cells() const { return cells_; }

  std::vector<std::int64_t> state_size() const override;
  std::int64_t output_size() const override;
  Tensors get_initial_state(std::int64_t batch_size) const override;
  CellOutput step(const Tensor& x, const Tensors& states) const override;
  std::vector<Sublayer> sublayers() const override;

 protected:
  void describe(Fields& fields) override;
  void build(const Shape& input) const override;

 private:
  std::vector<AnyLayer> cells_;
};

}  // namespace cornu
