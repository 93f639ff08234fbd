#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/layers/layer.h>

namespace cornu::internal {

/// What all copies of a layer share.
struct LayerState {
  struct OwnWeight {
    Weight weight;
    bool can_train;  ///< As it was made: freezing and thawing the layer leave this alone.
  };

  std::uint64_t id = 0;  ///< Unique for the life of the process.
  std::once_flag named;
  std::string name;
  bool trainable = true;
  DTypePolicy dtype;
  AnyRegularizer activity_regularizer;
  Backend* backend = nullptr;
  std::atomic<bool> warned_of_lost_mask = false;
  /// Moves on at each change, other than to the weights, that could make a plan wrong.
  Revision revision = std::make_shared<std::atomic<std::uint64_t>>();
  std::atomic<int> max_threads = 0;
  /// A model takes its inputs by name, and names its results.
  bool is_model = false;

  /// Held while the layer is built and first called, after which nothing below changes.
  std::recursive_mutex first_call;
  std::atomic<bool> built = false;
  std::atomic<bool> called = false;
  std::vector<Shape> built_shapes;
  std::vector<Spec> first_inputs, first_results;
  std::vector<std::string> input_names, output_names;
  std::vector<OwnWeight> weights;
  std::vector<Sublayer> sublayers;
};

/// "dense", then "dense_1", and so on.
std::string unique_name(const std::string& stem);
/// Lists the option "name".
void describe_name(const Layer& layer, Fields& fields);

}  // namespace cornu::internal
