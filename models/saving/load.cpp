#include <algorithm>
#include <optional>
#include <utility>

#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/muted_log.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/operations/internal/op_nodes.h>
#include <cornu/models/internal/graph.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/model.h>
#include <cornu/models/saving/internal/assets.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/file_limits.h>
#include <cornu/models/saving/internal/layouts.h>
#include <cornu/models/saving/internal/model_config.h>
#include <cornu/models/saving/internal/model_file.h>
#include <cornu/models/saving/internal/optimizer_state.h>
#include <cornu/models/saving/internal/partial_weights.h>
#include <cornu/models/training/internal/compilation.h>

namespace cornu {
namespace {

using internal::fail;
using internal::log_at;
using internal::ModelFile;
using internal::ModelFormat;
using internal::StoredWeight;

std::vector<StoredWeight> read_weights(const ModelFile& file, const Model& model,
                                       const std::optional<Model>& as_saved = {}) {
  const internal::Hdf5Reader hdf5(file.hdf5);
  if (file.format == ModelFormat::h5)
    return internal::read_named_weights(hdf5, model, as_saved, file.keras2);
  return internal::read_numbered_weights(hdf5, model, file.keras2);
}

std::vector<Tensor> read_optimizer_values(const ModelFile& file, const Model& model) {
  if (!model.compiled() || !model.optimizer().has_value()) return {};
  const internal::Hdf5Reader hdf5(file.hdf5);
  if (file.format == ModelFormat::h5) return internal::read_named_optimizer(hdf5);
  return internal::read_numbered_optimizer(hdf5);
}

/// As in Keras, state that does not fit is a warning: the weights are of use without it.
std::vector<StoredWeight> optimizer_state(const ModelFile& file, const Model& model,
                                          std::vector<Tensor> values, const std::string& path) {
  if (values.empty()) return {};
  if (file.keras2)
    values = internal::upgrade_optimizer_state(std::move(values), model, *file.keras2);
  auto [variables, misfit] =
      internal::match_optimizer_state(model, std::move(values), file.optimizer, file.early_keras3);
  if (!misfit.empty()) {
    log_at(LogLevel::warning, "The optimizer state in \"{}\" was not loaded: {}.", path, misfit);
  }
  return std::move(variables);
}

bool freezes_a_layer(const Config& config) {
  if (config.is_list()) {
    return std::any_of(config.as_list().begin(), config.as_list().end(), freezes_a_layer);
  }
  if (!config.is_map()) return false;
  return std::any_of(config.keys().begin(), config.keys().end(), [&](const std::string& key) {
    return key == "trainable" ? config.at(key) == Config(false) : freezes_a_layer(config.at(key));
  });
}

/// The model that an .h5 file was saved from, where it may order its weights unlike `model`.
std::optional<Model> saved_twin(const ModelFile& file, const Model& model) {
  if (file.format != ModelFormat::h5 || file.model_config.is_null()) return std::nullopt;
  if (model.non_trainable_weights().empty() && !freezes_a_layer(file.model_config)) {
    return std::nullopt;
  }
  try {
    return internal::model_without_values(file.model_config);
  } catch (const Error& error) {
    log_at(LogLevel::info, "Taking the same layers to be frozen as in the file: {}", error.what());
    return std::nullopt;
  }
}

/// Finds the order in which the Keras 2 that wrote `file` would store the layers of these models.
void settle_order(const ModelFile& file, internal::Keras2File& keras2, const Model& model,
                  const std::optional<Model>& twin) {
  keras2.order_unknown = !twin;
  keras2.layer_orders.clear();
  // A graph here may have more or fewer operations than there, and so other depths. If the file has
  // the names of all its layers, they tell.
  const auto& graph = internal::ModelAccess::state(model).graph;
  const auto nodes = graph ? graph->nodes() : std::vector<const internal::Node*>();
  const auto is_operation = [](const auto* node) { return internal::is_operation(*node->layer); };
  if (file.format == ModelFormat::h5 && std::any_of(nodes.begin(), nodes.end(), is_operation)) {
    const std::vector<std::string> names =
        internal::layer_names_in(internal::Hdf5Reader(file.hdf5));
    keras2.add_order(model.name(), names);
    if (twin) keras2.add_order(twin->name(), names);
  }
  internal::add_layer_orders(model, keras2);
  if (twin) internal::add_layer_orders(*twin, keras2);
}

void assign_all(const std::vector<StoredWeight>& stored) {
  for (const auto& [weight, value] : stored) weight.assign(value);
}

using ReadFile = std::function<ModelFile()>;

constexpr char kMemory[] = "(memory)";
constexpr std::uint64_t kOperationsToAWarning = 500;

ReadFile from_file(const FilePath& path) {
  return [name = path.string()] { return internal::read_model_file(name); };
}

ReadFile from_memory(const void* data, std::size_t size) {
  return [=] {
    if (data == nullptr || size == 0) fail<FileError>("there are no bytes.");
    internal::note_file_size(size);
    return internal::read_model_bytes({static_cast<const char*>(data), size});
  };
}

Model load_from(const std::string& source, const ReadFile& read, const LoadOptions& options) {
  std::optional<Model> model;
  internal::while_loading_model(source, [&] {
    const ModelFile file = read();
    if (file.model_config.is_null()) {
      fail<FileError>(
          "it holds weights only, and no model. Build the model, then use load_weights.");
    }
    model.emplace(internal::model_without_values(file.model_config));
    for (const auto& [weight, value] : read_weights(file, *model)) {
      internal::WeightAccess::set(weight, value.to(model->device()));
    }
    internal::restore_assets(file, *model);
    if (!options.compile) return;
    if (internal::or_none(file.keras2).added_loss) {
      log_at(LogLevel::warning,
             "The model in \"{}\" is loaded uncompiled, and can predict: cornu cannot keep a loss "
             "that Keras 2's add_loss was given.",
             source);
      return;
    }
    if (internal::or_none(file.keras2).added_metric)
      log_at(LogLevel::warning, "The model in \"{}\" is loaded without its add_metric.", source);
    internal::compile_from_config(
        *model, file.compile_config, [&](std::string_view part, const Error& why) {
          // This also ends the load if `why` is that the budget is spent.
          internal::spend(internal::Cost::operations, kOperationsToAWarning);
          log_at(LogLevel::warning, "The model in \"{}\" is loaded without {}, and can predict: {}",
                 source, part, why.what());
        });
    assign_all(optimizer_state(file, *model, read_optimizer_values(file, *model), source));
  });
  return *model;
}

WeightsReport load_weights_from(const Model& model, const std::string& source, const ReadFile& read,
                                const LoadWeightsOptions& options) {
  WeightsReport report;
  std::vector<StoredWeight> stored;
  internal::while_loading_model(source, [&] {
    if (!model.built()) {
      fail<StateError>("{} has no weights yet. Give it an Input, or call it on data first.",
                       detail::ObjectAccess::label(model));
    }
    ModelFile file = read();
    const bool takes_all = !options.by_name && !options.skip_mismatch;
    const std::optional<Model> twin = takes_all ? saved_twin(file, model) : std::nullopt;
    if (file.keras2) settle_order(file, *file.keras2, model, twin);
    if (!takes_all) {
      stored = internal::read_some_weights(file, model, options, report);
      return;
    }
    stored = read_weights(file, model, twin);
    for (const AnyLayer& layer : internal::layers_with_weights(model, file.keras2))
      report.loaded.push_back(layer->name());
    std::vector<Tensor> values = read_optimizer_values(file, model);
    // The optimizer is the program's own, and must not be left half built.
    const internal::BudgetScope unlimited(nullptr);
    for (StoredWeight& variable : optimizer_state(file, model, std::move(values), source))
      stored.push_back(std::move(variable));
  });
  assign_all(stored);
  return report;
}

/// Puts the model together without values, to see that it keeps to the limits.
void rehearse(const Config& config) {
  const internal::MutedLog muted;
  const Model model = internal::model_without_values(config);
  double bytes = 0;
  for (const Weight& weight : model.weights())
    bytes += static_cast<double>(weight.size()) * static_cast<double>(size_of(weight.dtype()));
  if (bytes > static_cast<double>(internal::value_of(&LoadLimits::new_weight_bytes))) {
    internal::refuse_beyond(&LoadLimits::new_weight_bytes,
                            internal::text("its weights would take {:.0f} bytes", bytes));
  }
}

}  // namespace

Model load_model(const FilePath& path, const LoadOptions& options) {
  return load_from(path.string(), from_file(path), options);
}

Model load_model_from_memory(const void* data, std::size_t size, const LoadOptions& options) {
  return load_from(kMemory, from_memory(data, size), options);
}

Model model_from_json(std::string_view json) {
  std::optional<Model> model;
  internal::blaming_file([&] {
    Config config;
    internal::within_limits([&] {
      config = internal::read_architecture(json);
      rehearse(config);
    });
    internal::within_limits([&] {
      internal::allow_any_size();
      model.emplace(internal::model_from_config(config));
    });
  });
  return *model;
}

WeightsReport Model::load_weights(const FilePath& path, const LoadWeightsOptions& options) const {
  return load_weights_from(*this, path.string(), from_file(path), options);
}

WeightsReport Model::load_weights_from_memory(const void* data, std::size_t size,
                                              const LoadWeightsOptions& options) const {
  return load_weights_from(*this, kMemory, from_memory(data, size), options);
}

}  // namespace cornu
