// Model::explain and Model::set_path.

#include <algorithm>
#include <functional>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/internal/path_control.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/layers/recurrent/internal/stages.h>
#include <cornu/models/internal/layer_report.h>
#include <cornu/models/model.h>
#include <cornu/models/training/internal/inputs.h>

namespace cornu {

using internal::PathTally;
using internal::RecurrentAccess;

namespace {

/// The default batch size of `fit` and `predict`. It also stands in for other open sizes.
constexpr std::int64_t kUsualSize = 32;

/// An RNN, or a Bidirectional, with the RNNs that do its work: one for each direction and cell.
struct RecurrentLayer {
  AnyLayer owner;
  std::vector<const RNN*> directions;
};

std::vector<RecurrentLayer> recurrent_layers(const Model& model) {
  std::vector<RecurrentLayer> found;
  const auto is_listed = [&](const Layer& layer) {
    return std::any_of(found.begin(), found.end(), [&](const RecurrentLayer& entry) {
      return entry.directions.front()->is(layer) || entry.directions.back()->is(layer);
    });
  };
  internal::for_each_layer(model, [&](const Layer& layer) {
    const AnyLayer owner = layer;
    if (const auto* pair = owner.get_if<Bidirectional>()) {
      found.push_back({owner, {&pair->forward_layer(), &pair->backward_layer()}});
    } else if (const auto* rnn = owner.get_if<RNN>(); rnn != nullptr && !is_listed(layer)) {
      found.push_back({owner, {rnn}});
    }
  });
  for (RecurrentLayer& entry : found) {
    for (const RNN* direction : std::exchange(entry.directions, {})) {
      for (const RNN* stage : internal::stages_of(*direction)) entry.directions.push_back(stage);
    }
  }
  return found;
}

Explanation::Row row_of(const RNN& layer, const PathTally& tally, const ExplainOptions& options) {
  const Device device = options.device.value_or(layer.device());
  Explanation::Row row{.device = device};
  for (const Path path : internal::kPaths) {
    if (tally.batches_on(path) == 0) continue;
    row.path = path;
    row.batches.push_back({path, tally.batches_on(path)});
  }
  row.reasons = tally.reasons(RecurrentAccess::state(layer).traits,
                              internal::reason_context(layer, device, options.path));
  return row;
}

bool say_the_same(const Explanation::Row& a, const Explanation::Row& b) {
  return a.device == b.device && a.batches == b.batches && a.reasons == b.reasons;
}

Explanation tabulate(const std::vector<RecurrentLayer>& layers, const ExplainOptions& options,
                     const std::function<const PathTally&(const RNN&)>& tally_of,
                     std::vector<AnyLayer>& owners) {
  Explanation explanation;
  for (const auto& [owner, directions] : layers) {
    std::vector<Explanation::Row> rows;
    for (const RNN* layer : directions) {
      rows.push_back(row_of(*layer, tally_of(*layer), options));
      rows.back().layer = owner->name() + "/" + layer->name();
    }
    const auto is_like_first = [&](const auto& row) { return say_the_same(row, rows.front()); };
    if (std::all_of(rows.begin(), rows.end(), is_like_first)) {
      rows.resize(1);
      rows.front().layer = owner->name();
    }
    std::erase_if(rows, [](const Explanation::Row& row) { return row.batches.empty(); });
    explanation.rows.insert(explanation.rows.end(), rows.begin(), rows.end());
    owners.resize(explanation.rows.size(), owner);
  }
  return explanation;
}

const PathTally& real_tally(const RNN& layer) { return RecurrentAccess::state(layer).tally; }

bool have_run(const std::vector<RecurrentLayer>& layers) {
  return std::all_of(layers.begin(), layers.end(), [](const RecurrentLayer& layer) {
    return real_tally(*layer.directions.front()).batches() > 0;
  });
}

std::int64_t batch_size_for(const Model& model, const ExplainOptions& options) {
  if (options.batch_size) {
    if (*options.batch_size > 0) return *options.batch_size;
    internal::fail("explain needs a batch_size of at least 1, but got {}.", *options.batch_size);
  }
  for (const Tensor& input : model.input_tensors()) {
    if (input.shape().front() != kAnySize) return input.shape().front();
  }
  return kUsualSize;
}

void run_on_shapes(const Model& model, std::int64_t batch_size) {
  Tensors inputs = model.input_tensors();
  if (inputs.empty()) {
    for (const auto& [shape, dtype] : internal::LayerAccess::state(model).first_inputs)
      inputs.push_back(internal::placeholder(shape, dtype));
  }
  if (inputs.empty()) {
    internal::fail<StateError>(
        "The model \"{}\" does not know the shape of its input, so it cannot explain its paths.\n"
        "Start it with an Input, or give explain some inputs.",
        model.name());
  }
  for (Tensor& input : inputs) {
    Shape shape = input.shape().with(0, batch_size);
    for (int axis = 1; axis < shape.rank(); ++axis) {
      if (shape[axis] == kAnySize) shape[axis] = kUsualSize;
    }
    input = internal::placeholder(shape, input.dtype());
  }
  model.outputs(inputs, {.training = false});
}

// The model really runs, since a mask may depend on any value before it.
void run_on_data(const Model& model, const Tensors& inputs, std::int64_t batch_size) {
  const auto samples_in = [](const Tensor& x) { return x.rank() == 0 ? 0 : x.shape().front(); };
  const std::int64_t samples = samples_in(inputs.front());
  for (const Tensor& input : inputs) {
    if (samples > 0 && samples_in(input) == samples && input.size() > 0) continue;
    internal::fail<ShapeError>(
        "explain needs inputs that are not empty and hold equally many samples, but got {}.",
        input.shape());
  }
  batch_size = std::min(batch_size, samples);
  for (std::int64_t start = 0; start < samples; start += batch_size) {
    const std::int64_t end = std::min(start + batch_size, samples);
    model.outputs(internal::slice_samples(inputs, start, end), {.training = false});
  }
}

bool dropout_mattered(const std::vector<RecurrentLayer>& layers, internal::PathSurvey& survey) {
  for (const RecurrentLayer& layer : layers) {
    for (const RNN* direction : layer.directions) {
      const PathTally& tally = survey.tally(*direction);
      if (tally.batches_with(internal::Obstacle::dropout) > 0) return true;
      if (tally.batches_with(internal::Obstacle::recurrent_dropout) > 0) return true;
    }
  }
  return false;
}

}  // namespace

Explanation internal::explain_layers(const Model& model, const ExplainOptions& options,
                                     std::vector<AnyLayer>& owners) {
  const bool from_shapes = options.inputs.empty();
  const bool no_options =
      from_shapes && !options.device && !options.training && !options.batch_size && !options.path;
  if (const auto layers = recurrent_layers(model); no_options && have_run(layers)) {
    return tabulate(layers, {}, real_tally, owners);
  }

  const std::int64_t batch_size = batch_size_for(model, options);
  internal::PathSurvey survey(options.device, options.path, options.training.value_or(true));
  if (from_shapes) {
    run_on_shapes(model, batch_size);
  } else {
    run_on_data(model, options.inputs, batch_size);
  }
  // Only now, as a layer that was built by that run has just learnt its sublayers.
  const std::vector<RecurrentLayer> layers = recurrent_layers(model);
  Explanation explanation = tabulate(
      layers, options, [&](const RNN& layer) -> const PathTally& { return survey.tally(layer); },
      owners);

  if (from_shapes && !explanation.rows.empty()) {
    for (Explanation::Row& row : explanation.rows) row.batches.clear();
    explanation.assumptions.push_back(
        internal::text("This assumes batches of {} rows{}.", batch_size,
                       survey.saw_padding() ? ", and a mask with padding on the right only" : ""));
  }
  if (!options.training && dropout_mattered(layers, survey)) {
    explanation.assumptions.emplace_back("This is for training: at inference nothing is dropped.");
  }
  return explanation;
}

Explanation Model::explain(const ExplainOptions& options) const {
  std::vector<AnyLayer> owners;
  return internal::explain_layers(*this, options, owners);
}

void Model::set_path(Path path) const {
  const std::vector<RecurrentLayer> layers = recurrent_layers(*this);
  for (const auto& [owner, directions] : layers) {
    for (const RNN* layer : directions) internal::require_path(*owner, *layer, path);
  }
  for (const RecurrentLayer& layer : layers) {
    for (const RNN* direction : layer.directions) internal::force_path(*direction, path);
  }
}

}  // namespace cornu
