#include "commands.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <iterator>

#include <cornu/cornu.h>

#include "files.h"
#include "interrupt.h"
#include "json.h"

namespace cornu::cli {
namespace {

// What only the optimizer or the loss could get wrong must not stop a prediction.
constexpr LoadOptions kLayersOnly{.compile = false};

Model read_model(const Arguments& arguments, const LoadOptions& options) {
  if (!arguments.weights) return load_model(arguments.model, options);
  std::ifstream file(arguments.model, std::ios::binary);
  if (!file || !std::filesystem::is_regular_file(arguments.model))
    throw FileError("Cannot read the file \"" + arguments.model + "\".");
  const bool is_json = (file >> std::ws).peek() == '{';
  const auto make = [&] {
    if (!is_json) return load_model(arguments.model, options);
    try {
      return model_from_json(std::string(std::istreambuf_iterator<char>(file), {}));
    } catch (Error& error) {
      error.add_context("Cannot load \"" + arguments.model + "\"");
      throw;
    }
  };
  Model model = make();
  model.load_weights(*arguments.weights);
  return model;
}

Model open_model(const Arguments& arguments, const LoadOptions& options) {
  // Layers take their device and their seeds when they are made.
  if (arguments.device) set_default_device(*arguments.device);
  if (arguments.distributed) set_distribution(DataParallel());
  if (arguments.threads) set_num_threads(*arguments.threads);
  if (arguments.seed) set_random_seed(*arguments.seed);
  Model model = read_model(arguments, options);
  if (arguments.path) model.set_path(parse_path(*arguments.path));
  return model;
}

void check_count(const std::string& flag, const std::vector<std::string>& files,
                 const Tensors& symbols, const Arguments& arguments) {
  // Only a Sequential can be saved before it is built, and it has one input and one output.
  const std::size_t count = symbols.empty() ? 1 : symbols.size();
  if (files.size() == count) return;
  std::string shapes;
  for (const Tensor& symbol : symbols) {
    shapes += (shapes.empty() ? ", for " : " and ") + to_string(symbol.shape());
  }
  throw ValueError("\"" + arguments.model + "\" needs " + std::to_string(count) + " " + flag +
                   shapes + ", but got " + std::to_string(files.size()) + ".");
}

Tensors read_inputs(const Model& model, const Arguments& arguments) {
  check_count("--input", arguments.inputs, model.input_tensors(), arguments);
  return read_samples_for(arguments.inputs, model.input_tensors());
}

Batch read_samples(const Model& model, const Arguments& arguments) {
  // The library knows which of several outputs can do without.
  if (model.output_tensors().size() < 2) {
    check_count("--target", arguments.targets, model.output_tensors(), arguments);
  }
  const Tensors x = read_inputs(model, arguments);
  return {x, read_targets(arguments.targets, model.output_tensors(), x),
          read_weights(arguments.sample_weights)};
}

CompileOptions stored_options(const Model& model) {
  return model.compiled() ? model.compile_options() : CompileOptions();
}

void apply_overrides(const Model& model, const Arguments& arguments) {
  CompileOptions options = stored_options(model);
  if (arguments.optimizer) options.optimizer = *arguments.optimizer;
  if (!arguments.losses.empty()) options.loss = arguments.losses;
  if (!arguments.metrics.empty()) {
    Metrics named;
    named.assign(arguments.metrics.begin(), arguments.metrics.end());
    options.metrics = std::vector(std::max<std::size_t>(model.output_tensors().size(), 1), named);
  }
  if (options.loss.empty()) {
    throw StateError(
        "\"" + arguments.model +
        "\" has no loss that cornu can use. Name one, as in --loss mean_squared_error.");
  }
  if (!options.optimizer.has_value()) {
    throw StateError("\"" + arguments.model +
                     "\" has no optimizer that cornu can use. Name one, as in --optimizer adam.");
  }
  if (arguments.optimizer || !arguments.losses.empty() || !arguments.metrics.empty())
    model.compile(options);
  if (arguments.learning_rate) model.optimizer()->set_learning_rate(*arguments.learning_rate);
}

}  // namespace

void devices(const Arguments& /*arguments*/) {
  for (const DeviceInfo& info : list_devices()) {
    std::cout << std::left << std::setw(8) << to_string(info.device) << std::setw(13)
              << (info.available ? "available" : "unavailable") << info.description << '\n';
  }
}

void summary(const Arguments& arguments) {
  set_default_device("cpu");  // Nothing is computed, so no GPU need start.
  std::cout << (arguments.weights ? read_model(arguments, kLayersOnly).summary()
                                  : summary_of_file(arguments.model));
}

void explain(const Arguments& arguments) {
  ExplainOptions options;
  if (arguments.device) options.device = Device(*arguments.device);
  // A GPU is only asked about, so it need not be present.
  Arguments here = arguments;
  if (options.device.value_or(Device()) != Device()) {
    here.device = "cpu";
    here.path.reset();
    if (arguments.path) options.path = parse_path(*arguments.path);
  }
  const Model model = open_model(here, kLayersOnly);
  if (!arguments.inputs.empty()) options.inputs = read_inputs(model, arguments);
  const Explanation explanation = model.explain(options);
  if (arguments.json) {
    std::cout << to_json(explanation) << '\n';
    for (const std::string& assumption : explanation.assumptions)
      std::cerr << plain_text(assumption) << '\n';
  } else {
    std::cout << explanation;
  }
}

void predict(const Arguments& arguments) {
  check_destinations("--output", arguments.outputs, {".npy", ".csv"});
  const Model model = open_model(arguments, kLayersOnly);
  check_count("--output", arguments.outputs, model.output_tensors(), arguments);
  const Tensors results =
      model.predict_outputs(read_inputs(model, arguments), {.batch_size = arguments.batch_size});
  for (std::size_t i = 0; i < results.size(); ++i) write_array(arguments.outputs.at(i), results[i]);
}

void evaluate(const Arguments& arguments) {
  const Model model = open_model(arguments, {});
  if (stored_options(model).loss.empty()) {
    throw StateError(
        "\"" + arguments.model +
        "\" has no loss that cornu can use, so there is nothing to measure. Compile it before "
        "saving, or train it with `cornu fit --loss`.");
  }
  const auto [x, y, weight] = read_samples(model, arguments);
  const Logs logs =
      model.evaluate(x, y, {.batch_size = arguments.batch_size, .sample_weight = weight});
  if (arguments.json) {
    std::cout << to_json(logs) << '\n';
  } else {
    for (const auto& [name, value] : logs)
      std::cout << plain_text(name) << ": " << to_text(value) << '\n';
  }
}

void fit(const Arguments& arguments) {
  const bool writes = !arguments.distributed || DataParallel().process_id() == 0;
  if (writes) check_model_destination("--save", arguments.save);
  if (writes && arguments.history) check_destinations("--history", {*arguments.history}, {".csv"});
  const Model model = open_model(arguments, {});
  apply_overrides(model, arguments);
  const auto [x, y, weight] = read_samples(model, arguments);
  FitOptions options{.batch_size = arguments.batch_size,
                     .epochs = arguments.epochs,
                     .callbacks = {PauseOnSignal()},
                     .validation_split = arguments.validation_split,
                     .shuffle = !arguments.no_shuffle,
                     .sample_weight = weight};
  if (arguments.history) options.callbacks.emplace_back(CSVLogger(*arguments.history));
  // The backup outlives `fit`, as the result is not safe until it is saved.
  std::optional<BackupAndRestore> backup;
  if (arguments.backup) {
    BackupAndRestoreOptions settings{.delete_checkpoint = false};
    if (arguments.backup_every) settings.save_freq = *arguments.backup_every;
    options.callbacks.emplace_back(backup.emplace(*arguments.backup, settings));
  }
  const History history = model.fit(x, y, options);
  write_model(arguments.save, model);
  if (std::ssize(history.epochs()) < arguments.epochs) {
    if (writes) {
      std::cerr << "Stopped in epoch " << history.epochs().size() + 1 << ", and saved \""
                << arguments.save << "\"."
                << (backup ? " The same command will go on from here.\n" : "\n");
    }
    return end_as_signalled();
  }
  if (backup) backup->remove();
}

void profile(const Arguments& arguments) {
  if (arguments.trace) check_destinations("--trace", {*arguments.trace}, {".json"});
  const bool trains = !arguments.targets.empty();
  const Model model = open_model(arguments, trains ? LoadOptions() : kLayersOnly);
  if (trains) apply_overrides(model, arguments);
  const Batch samples =
      trains ? read_samples(model, arguments) : Batch{read_inputs(model, arguments)};
  const auto run = [&](std::optional<std::int64_t> batches) {
    if (!trains) {
      model.predict_outputs(samples.x, {.batch_size = arguments.batch_size, .steps = batches});
      return;
    }
    model.fit(samples.x, samples.y,
              {.batch_size = arguments.batch_size,
               .verbose = 0,
               .shuffle = false,
               .sample_weight = samples.sample_weight,
               .steps_per_epoch = batches});
  };
  {
    // The first batches make the optimizer's state, and fill the caches and the pool of memory.
    // Under a profiler, they take the same route as the rest.
    const Profiler warm_up({.max_events = 0});
    for (int i = 0; i < 2; ++i) run(1);
  }
  Profiler profiler(arguments.trace ? ProfilerOptions() : ProfilerOptions{.max_events = 0});
  run(std::nullopt);
  const Profile result = profiler.stop();
  if (arguments.trace) write_text(*arguments.trace, to_trace_json(result));
  if (arguments.json) {
    std::cout << to_json(result) << '\n';
    if (arguments.trace && result.dropped_events > 0)
      std::cerr << "The trace holds only the first " << result.events.size() << " calls.\n";
  } else {
    std::cout << result;
  }
}

void convert(const Arguments& arguments) {
  set_default_device("cpu");
  check_model_destination("OUT", arguments.save);
  write_model(arguments.save, read_model(arguments, {}));
}

}  // namespace cornu::cli
