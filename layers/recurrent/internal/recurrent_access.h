#pragma once

#include <atomic>
#include <string>
#include <vector>

#include <cornu/framework/internal/path_tally.h>
#include <cornu/framework/internal/recurrent_op.h>
#include <cornu/layers/recurrent/builtin.h>
#include <cornu/layers/recurrent/internal/carried_states.h>
#include <cornu/layers/recurrent/internal/cell_tracer.h>

namespace cornu::internal {

/// What all copies of one RNN share.
struct RecurrentState {
  /// Its name, trainable and dtype are not kept up: Layer has those.
  RNNOptions options;
  AnyLayer cell;
  /// Follows from the two above.
  RecurrentTraits traits;
  std::atomic<Path> forced = Path::automatic;
  PathTally tally;
  CellTracer tracer;
  std::atomic<bool> warned_of_leaving_cudnn = false;
  CarriedStates carried;
  /// What the layer returns, for `Tensors::set_description`.
  std::string description;
  /// For StackedRNNCells, the RNNs that do the work.
  std::vector<RNN> stages;
};

/// What the recurrent layers and `explain` need of one another, and programs do not.
struct RecurrentAccess {
  static RecurrentState& state(const RNN& layer) { return *layer.loop_; }
  /// Whether the running call is a training pass.
  static bool training() { return RNN::training(); }
  /// Brings the traits up to date with the options and the cell.
  static void update_traits(const RNN& layer);

  static AnyLayer make_cell(const detail::CellSettings& settings, const LayerOptions& options);
  /// A new, unbuilt layer like `layer`. Unlike a trip through its config, this keeps functions.
  static AnyLayer remake(const RNN& layer, const std::string& name, bool go_backwards);
  /// Gives `backward` other dropout masks than `forward`, though their seeds be the same.
  static void separate_dropout(const RNN& forward, const RNN& backward);

  /// The weights of a built-in cell.
  static RecurrentOperands weights_of(const Cell& cell);
  /// Adds the dropout masks of a new sequence, as a built-in cell's first step would draw them.
  static void draw_dropout(const Cell& cell, std::int64_t batch_size, RecurrentOperands& operands);

 private:
  static AnyLayer make_layer(const detail::CellSettings& settings, const RNNOptions& options);
};

/// "state_h, state_c" and the like, each after ", " and `prefix`.
std::string state_names(const Cell& cell, const std::string& prefix);

}  // namespace cornu::internal
