// The command line: its flags, its help and its exit codes.

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iostream>

#include <CLI/CLI.hpp>

#include <cornu/cornu.h>

#include "commands.h"
#include "files.h"

namespace cornu::cli {
namespace {

constexpr int kBadInput = 1;
constexpr int kBadUsage = 2;

/// Accepts the decimal numbers of type T for which `holds`.
template <class T>
CLI::Validator number(const std::string& rule, bool (*holds)(T)) {
  const auto check = [=](std::string& text) -> std::string {
    T value{};
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (error != std::errc() || stop != end || !holds(value)) {
      return "must be " + rule + ", but is \"" + text + "\"";
    }
    // CLI11 would read "010" as octal.
    if constexpr (std::integral<T>) text = std::to_string(value);
    return {};
  };
  return {check, ""};
}

template <class T>
CLI::Validator at_least_one() {
  return number<T>("a whole number, 1 or more", [](T value) { return value >= 1; });
}

/// Accepts the names that `read` does. The library's error suggests a near one.
template <class Read>
CLI::Validator name_for(Read read) {
  const auto check = [=](const std::string& name) -> std::string {
    try {
      read(name);
      return {};
    } catch (const Error& error) {
      return error.what();
    }
  };
  return {check, ""};
}

template <class T>
CLI::Validator name_of() {
  return name_for([](const std::string& name) { return T(name); });
}

/// Refuses a command that would write over a file that it reads, or write one file twice.
void check_files_differ(const std::string& command, const Arguments& arguments) {
  struct File {
    std::string flag, path;
    bool holds_model = false;
  };
  const bool converts = command == "convert";
  std::vector<File> files{{converts ? "IN" : "MODEL", arguments.model, true}};
  if (arguments.weights) files.push_back({"--weights", *arguments.weights, true});
  const auto reads = [&](const std::string& flag, const std::vector<std::string>& arrays) {
    for (const std::string& array : arrays) files.push_back({flag, file_of_array(array)});
  };
  reads("--input", arguments.inputs);
  reads("--target", arguments.targets);
  reads("--sample-weight", arguments.sample_weights);

  const auto writes = [&](const std::string& flag, const std::string& path) {
    for (const File& file : files) {
      // Training may update its model. Converting one in place would lose whatever cornu lacks.
      if ((file.holds_model && flag == "--save") || !is_same_file(file.path, path)) continue;
      std::string message = "\"" + path + "\" is given ";
      message += file.flag == flag ? "twice as " : "as both " + file.flag + " and ";
      message += flag + ", and would be overwritten. Name another file.";
      throw CLI::ValidationError(message);
    }
    files.push_back({flag, path});
  };
  for (const std::string& path : arguments.outputs) writes("--output", path);
  if (arguments.history) writes("--history", *arguments.history);
  if (arguments.trace) writes("--trace", *arguments.trace);
  if (!arguments.save.empty()) writes(converts ? "OUT" : "--save", arguments.save);
}

/// One command and its flags.
class Command {
 public:
  Command(CLI::App& app, Arguments& arguments, const std::string& name, const std::string& help,
          void (*action)(const Arguments&))
      : command_(app.add_subcommand(name, help)), arguments_(&arguments) {
    command_->callback([name, action, &arguments] {
      check_files_differ(name, arguments);
      action(arguments);
    });
  }

  template <class T>
  CLI::Option* option(const std::string& flag, const std::string& value, T Arguments::*field,
                      const std::string& help) const {
    // CLI11 would take an empty value, as an unset shell variable gives, for an absent flag.
    const auto filled = [](const std::string& text) { return text.empty() ? "is empty" : ""; };
    // A list takes one value each time its flag is given, so that it cannot swallow MODEL.
    return command_->add_option(flag, arguments_->*field, help)
        ->type_name(value)
        ->check(filled)
        ->allow_extra_args(false);
  }
  void flag(const std::string& flag, bool Arguments::*field, const std::string& help) const {
    // CLI11 would also take --json=false, and a dozen other spellings of it.
    command_->add_flag(flag, arguments_->*field, help)->disable_flag_override();
  }
  void needs(const std::string& flag, CLI::Option* other) const {
    command_->get_option(flag)->needs(other);
  }
  /// A flag that may be repeated, and that does its work as it is checked.
  void setting(const std::string& flag, const std::string& value, const std::string& help,
               const CLI::Validator& apply) const {
    command_->add_option(flag)->description(help)->type_name(value)->take_all()->check(apply);
  }
  void example(const std::string& words) const {
    command_->footer("Example:\n  cornu " + command_->get_name() + " " + words);
  }

 private:
  CLI::App* command_;
  Arguments* arguments_;
};

void set_limit(const std::string& setting) {
  const std::size_t mark = std::min(setting.find('='), setting.size());
  const char* end = setting.data() + setting.size();
  std::int64_t value = 0;
  const auto [stop, error] = std::from_chars(std::min(setting.data() + mark + 1, end), end, value);
  if (error != std::errc() || stop != end)
    throw ValueError("must be a name and a whole number, as in layers=50000, but is \"" + setting +
                     "\"");
  set_load_limit(setting.substr(0, mark), value);
}

void add_model(const Command& command, const std::string& name = "MODEL") {
  command.option(name, "", &Arguments::model, "A .keras or .h5 file, from cornu or Keras")
      ->required();
  command.option("--weights", "FILE", &Arguments::weights,
                 "Weights for it; it may then be an architecture in JSON");
  command.setting("--limit", "NAME=N", "Change a limit on what a file may ask for",
                  name_for(set_limit));
}

CLI::Option* add_inputs(const Command& command) {
  return command.option("--input", "X.npy", &Arguments::inputs,
                        "Or X.csv, or X.csv:COLUMN,...; repeat it for each input, in order");
}

CLI::Option* add_targets(const Command& command) {
  CLI::Option* targets = command.option("--target", "T.npy", &Arguments::targets,
                                        "Repeat it for each output that has a loss, in order");
  command.option("--sample-weight", "W.npy", &Arguments::sample_weights,
                 "A weight for each sample or step; one for all outputs, or one for each");
  return targets;
}

void add_batch_size(const Command& command) {
  command.option("--batch-size", "N", &Arguments::batch_size, "Samples at a time (default 32)")
      ->transform(at_least_one<std::int64_t>());
}

void add_placement(const Command& command) {
  command
      .option("--device", "NAME", &Arguments::device,
              "cpu, cuda or cuda:N (default: a GPU if there is one)")
      ->check(name_of<Device>());
  command.option("--threads", "N", &Arguments::threads, "The most to use (default: one a core)")
      ->transform(at_least_one<int>());
  command
      .option("--path", "NAME", &Arguments::path,
              "For recurrent layers: auto (default), cudnn, onednn, fused or unrolled")
      ->check(name_for(parse_path));
}

void define_summary(const Command& command) {
  add_model(command);
  command.example("model.keras");
}

void define_explain(const Command& command) {
  add_model(command);
  add_inputs(command);
  command.flag("--json", &Arguments::json, "Print a list of {layer, device, path, reasons}");
  add_placement(command);
  command.example("model.keras --device cuda --input tokens.npy");
}

void define_predict(const Command& command) {
  add_model(command);
  add_inputs(command)->required();
  command
      .option("--output", "Y.npy", &Arguments::outputs,
              "Or Y.csv; repeat it for each of the model's outputs")
      ->required();
  add_batch_size(command);
  add_placement(command);
  command.example("model.keras --input tokens.npy --output scores.npy");
}

void define_evaluate(const Command& command) {
  add_model(command);
  add_inputs(command)->required();
  add_targets(command)->required();
  add_batch_size(command);
  command.flag("--json", &Arguments::json, R"(Print {"loss": ..., ...})");
  add_placement(command);
  command.example("model.keras --input tokens.npy --target labels.npy --json");
}

void add_overrides(const Command& command) {
  const std::string group = "In place of what the file holds";
  command.option("--optimizer", "NAME", &Arguments::optimizer, "A new one, with its own defaults")
      ->check(name_of<AnyOptimizer>())
      ->group(group);
  command.option("--learning-rate", "F", &Arguments::learning_rate, "Keeps the optimizer's state")
      ->check(number<double>("a number, 0 or more",
                             [](double rate) { return rate >= 0 && std::isfinite(rate); }))
      ->group(group);
  command
      .option("--loss", "NAME", &Arguments::losses,
              "Such as mse; one for all outputs, or one for each")
      ->check(name_of<AnyLoss>())
      ->group(group);
  command
      .option("--metric", "NAME", &Arguments::metrics, "Such as accuracy; repeat it for several")
      ->check(name_of<AnyMetric>())
      ->group(group);
}

void define_fit(const Command& command) {
  add_model(command);
  add_inputs(command)->required();
  add_targets(command)->required();
  command.option("--epochs", "N", &Arguments::epochs, "Passes over the samples")
      ->transform(at_least_one<std::int64_t>())
      ->required();
  add_batch_size(command);
  command.flag("--no-shuffle", &Arguments::no_shuffle, "Take the samples in order");
  command
      .option("--validation-split", "F", &Arguments::validation_split,
              "The share of the samples, from the end, to validate on")
      ->check(number<double>("at least 0 and less than 1",
                             [](double share) { return share >= 0 && share < 1; }));
  command.option("--seed", "N", &Arguments::seed, "Makes shuffling and dropout repeatable")
      ->transform(number<std::int64_t>("a whole number, 0 or more",
                                       [](std::int64_t seed) { return seed >= 0; }));
  command.option("--history", "H.csv", &Arguments::history, "Where to write each epoch's logs");
  CLI::Option* backup = command.option("--backup", "DIR", &Arguments::backup,
                                       "Keep a backup here, and go on from the one that is there");
  command
      .option("--backup-every", "N", &Arguments::backup_every,
              "Batches between backups, besides one each epoch")
      ->transform(at_least_one<std::int64_t>())
      ->needs(backup);
  command.option("--save", "OUT", &Arguments::save, "Where to write: .keras, .h5 or .weights.h5")
      ->required();
  add_placement(command);
  command.flag("--distributed", &Arguments::distributed,
               "Share each batch among the processes of `mpirun -n N cornu fit ...`");
  add_overrides(command);
  command.example("model.keras --input tokens.npy --target labels.npy --epochs 5 --save out.keras");
}

void define_profile(const Command& command) {
  add_model(command);
  add_inputs(command)->required();
  CLI::Option* targets = add_targets(command);
  add_batch_size(command);
  command.option("--trace", "T.json", &Arguments::trace, "Where to write a trace for Perfetto");
  command.flag("--json", &Arguments::json, "Print every row, in place of the tables");
  add_placement(command);
  add_overrides(command);
  for (const char* flag :
       {"--sample-weight", "--optimizer", "--learning-rate", "--loss", "--metric"}) {
    command.needs(flag, targets);
  }
  command.example("model.keras --input tokens.npy --target labels.npy --trace trace.json");
}

void define_convert(const Command& command) {
  add_model(command, "IN");
  command.option("OUT", "", &Arguments::save, "Its suffix chooses: .keras, .h5 or .weights.h5")
      ->required();
  command.example("model.h5 model.keras");
}

template <class Formatter>
void lay_out_help(Formatter& formatter) {
  formatter.column_width(34);
  // A newer CLI11 would wrap the examples, which could then not be pasted.
  if constexpr (requires { formatter.enable_footer_formatting(false); })
    formatter.enable_footer_formatting(false);
}

void define(CLI::App& app, Arguments& arguments) {
  app.set_version_flag("--version", "cornu " + cornu::library_version(),
                       "Print the version and exit");
  lay_out_help(*app.get_formatter());
  app.require_subcommand(0, 1);
  const auto add = [&](const char* name, const char* help, void (*action)(const Arguments&)) {
    return Command(app, arguments, name, help, action);
  };
  add("devices", "List the devices, or why one cannot be used", devices);
  define_summary(add("summary", "Print a model's layers, shapes and sizes", summary));
  define_explain(add("explain", "Say which path each recurrent layer takes, and why", explain));
  define_predict(add("predict", "Write a model's outputs for some inputs", predict));
  define_evaluate(add("evaluate", "Print a model's loss and metrics on some samples", evaluate));
  define_fit(add("fit", "Train a model, going on from its saved optimizer state", fit));
  define_profile(add("profile", "Time the layers and ops; with --target, in training", profile));
  define_convert(add("convert", "Write a model in another format", convert));
  // Set last, as commands would inherit it.
  app.footer(
      "`cornu COMMAND --help` lists a command's flags.\n"
      "Exit status: 0 on success, 1 for a bad file or input, 2 for bad usage.");
}

int run(int argc, char** argv) {
  CLI::App app("Runs, trains and inspects Keras models.", "cornu");
  Arguments arguments;
  define(app, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    const auto chosen = app.get_subcommands();
    std::cerr << "cornu: " << error.what() << "\nSee `cornu "
              << (chosen.empty() ? "" : chosen.front()->get_name() + " ") << "--help`.\n";
    return kBadUsage;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kBadUsage;
  }
  return 0;
}

}  // namespace
}  // namespace cornu::cli

int main(int argc, char** argv) {
  try {
    const int status = cornu::cli::run(argc, argv);
    if (!std::cout.flush()) throw cornu::FileError("Cannot write to standard output.");
    return status;
  } catch (const std::exception& error) {
    std::cerr << "cornu: " << error.what() << '\n';
    return cornu::cli::kBadInput;
  }
}
