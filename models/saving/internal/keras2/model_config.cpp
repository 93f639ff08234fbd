// How the layers of a model are connected.

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include <cornu/framework/fields.h>
#include <cornu/framework/internal/message.h>
#include <cornu/models/internal/keras_graph.h>
#include <cornu/models/internal/structure.h>
#include <cornu/models/saving/internal/file_errors.h>
#include <cornu/models/saving/internal/keras2/keras2.h>
#include <cornu/models/saving/internal/keras2/rewriting.h>

namespace cornu::internal {

using namespace keras2;

namespace {

const std::string& class_of(const Config& entry) { return entry.at("class_name").as_string(); }
bool is_functional(const Config& entry) {
  return is_one_of(class_of(entry), {"Model", "Functional"});
}

const Config& name_of(const Config& entry) {
  return entry.find("name") != nullptr ? entry.at("name") : entry.at("config").at("name");
}

bool is_time_major(const Config& entry) {
  const Config& options = value_of(entry, "config");
  return value_of(options, "time_major") == Config(true) ||
         (is_tagged(entry, "Bidirectional") && is_time_major(value_of(options, "layer")));
}

/// How many of such a layer's first results are sequences, whose first axis counts steps.
int sequences_of(const Config& entry) {
  const Config& options = entry.at("config");
  const bool wraps = class_of(entry) == "Bidirectional";
  const Config& recurrent = wraps ? options.at("layer").at("config") : options;
  if (value_of(recurrent, "return_sequences") != Config(true)) return 0;
  return wraps && value_of(options, "merge_mode").is_null() ? 2 : 1;
}

Config in_batch_major(Config entry) {
  Config options = entry.at("config");
  options.erase("time_major");
  for (const char* key : {"layer", "backward_layer"}) {
    if (value_of(options, key).is_map()) options.set(key, in_batch_major(options.at(key)));
  }
  entry.set("config", std::move(options));
  return entry;
}

Config upgrade_layer(Config entry, Keras2File& file);

class FunctionalRewriter {
 public:
  FunctionalRewriter(const Config& options, Keras2File& file) : options_(options), file_(file) {
    std::vector<std::string> order;
    for (const Config& entry : options.at("layers").as_list()) {
      const std::string& name = order.emplace_back(name_of(entry).as_string());
      if (is_functional(entry)) functional_.insert(name);
      if (is_functional(entry) || class_of(entry) == "Sequential") first_calls_[name] = INT64_MAX;
      if (is_time_major(entry)) time_major_[name] = sequences_of(entry);
    }
    // A swap of axes would lose a mask. The option then stays, and the layer is refused for it.
    if (!time_major_.empty() && any_item(options, makes_mask)) time_major_.clear();
    if (const Config& name = value_of(options, "name"); name.is_string())
      file.add_order(name.as_string(), order);
    // Most nested models count their calls from 1, after the one that made them.
    for (const Config& entry : options.at("layers").as_list())
      note_calls(value_of(entry, "inbound_nodes"));
    note_calls(options.at("output_layers"));
  }

  Config rewrite() {
    for (const Config& entry : options_.at("layers").as_list()) add(entry);
    Config options = options_;
    options.set("input_layers", ends(options_.at("input_layers")));
    options.set("output_layers", ends(options_.at("output_layers")));
    options.set("layers", needed(options));
    return options;
  }

 private:
  void note_calls(const Config& tree) {
    map_items(tree, is_link, [&](const Config& link) {
      const std::vector<Config>& parts = link.as_list();
      if (const auto found = first_calls_.find(parts[0].as_string()); found != first_calls_.end())
        found->second = std::min(found->second, std::max<std::int64_t>(parts[1].as_integer(), 0));
      if (parts.size() == 4) note_calls(parts[3]);
      return Config();
    });
  }

  Config reference(const Config& link) const {
    const std::vector<Config>& parts = link.as_list();
    if (parts[0] == Config(kConstant)) return parts[2];
    const std::string& name = parts[0].as_string();
    const auto first = first_calls_.find(name);
    const std::int64_t call =
        ConfigCodec<int>::read(parts[1]) - (first != first_calls_.end() ? first->second : 0);
    const auto swapped = time_major_.find(name);
    if (swapped != time_major_.end() && parts[2].as_integer() < swapped->second)
      return tensor_reference(text("{}_result_{}_{}", name, call, parts[2]), 0, 0);
    return tensor_reference(name, call, parts[2]);
  }

  Config references(const Config& tree) const {
    return map_items(tree, is_link, [&](const Config& link) { return reference(link); });
  }

  Config ends(const Config& tree) const {
    const Config result = map_items(tree, is_link, [&](const Config& link) {
      if (link.as_list()[0] == Config(kConstant)) fail("an input or an output is a constant.");
      std::vector<Config> history = reference(link).at("config").at("keras_history").as_list();
      // Here, and only here, Keras 3 still counts from 1.
      if (functional_.contains(history[0].as_string())) history[1] = history[1].as_integer() + 1;
      return Config::list(std::move(history));
    });
    const bool is_single = result.is_list() && result.as_list().size() == 1 && !is_link(result);
    return is_single ? result.as_list()[0] : result;
  }

  Config call(const Config& entry, const Config& node) const {
    Config kwargs = Config::map();
    map_items(node, is_link, [&](const Config& link) {
      if (link.as_list().size() == 4 && link.as_list()[3].is_map())
        kwargs = references(link.as_list()[3]);
      return Config();
    });
    Config inputs = references(node);
    if (is_tensorflow_call(class_of(entry))) return call_of({inputs}, kwargs);

    if (inputs.is_list() && inputs.as_list().size() > 1 && is_recurrent(class_of(entry))) {
      const std::vector<Config> all = inputs.as_list();
      kwargs.set("initial_state", Config::list({all.begin() + 1, all.end()}));
      inputs = all.front();
    } else if (inputs.is_list() && inputs.as_list().size() == 1) {
      inputs = Config(inputs.as_list().front());
    }
    if (value_of(entry.at("config"), "causal") == Config(true)) kwargs.set("use_causal_mask", true);
    Config rules = Config::map();
    if (!value_of(kwargs, "training").is_null()) rules.set("training_wins", true);
    Config result = call_of({inputs}, kwargs);
    result.set(kOwnNodeKey, rules);
    return result;
  }

  /// Keras 3's layers are all batch-major, so the axes are swapped on either side.
  void swap_axes_around(const std::string& name, std::vector<Config>& calls) {
    const auto swap = [&](const std::string& swap_name, const Config& tensor) {
      entries_.push_back(
          operation("Swapaxes", swap_name, {tensor}, Config::map({{"axis1", 0}, {"axis2", 1}})));
      return tensor_reference(swap_name, 0, 0);
    };
    for (std::int64_t i = 0; i < std::ssize(calls); ++i) {
      const Config input = calls[i].at("args").as_list().at(0);
      calls[i].set("args", Config::list({swap(text("{}_input_{}", name, i), input)}));
      for (int result = 0; result < time_major_.at(name); ++result)
        swap(text("{}_result_{}_{}", name, i, result), tensor_reference(name, i, result));
    }
  }

  void add(Config entry) {
    std::vector<Config> calls;
    for (const Config& node : entry.at("inbound_nodes").as_list())
      calls.push_back(call(entry, node));
    entry.set("name", Config(name_of(entry)));
    if (is_tensorflow_call(class_of(entry)) && calls.size() == 1) {
      for (Config& step : operations_for(entry, calls.front())) entries_.push_back(std::move(step));
      return;
    }
    if (class_of(entry) == "AddLoss") file_.added_loss = true;
    if (class_of(entry) == "AddMetric") file_.added_metric = true;
    if (time_major_.contains(name_of(entry).as_string())) {
      swap_axes_around(name_of(entry).as_string(), calls);
      entry = in_batch_major(std::move(entry));
    }
    entry.set("inbound_nodes", Config::list(std::move(calls)));
    entries_.push_back(upgrade_layer(std::move(entry), file_));
  }

  /// The entries that the inputs and outputs depend on. The rest computed losses, metrics or sizes.
  Config needed(const Config& options) const {
    std::multimap<std::string, const Config*> by_name;
    for (const Config& entry : entries_) by_name.emplace(entry.at("name").as_string(), &entry);
    std::set<std::string> reached;
    std::vector<const Config*> waiting = {&options.at("input_layers"),
                                          &options.at("output_layers")};
    while (!waiting.empty()) {
      const Config* links = waiting.back();
      waiting.pop_back();
      map_items(*links, is_link, [&](const Config& link) {
        const std::string& name = link.as_list()[0].as_string();
        const auto found = by_name.find(name);
        if (reached.insert(name).second && found != by_name.end())
          waiting.push_back(&found->second->at("inbound_nodes"));
        return Config();
      });
    }
    Config kept = Config::list();
    for (const Config& entry : entries_) {
      const std::string& name = entry.at("name").as_string();
      if (reached.contains(name)) {
        kept.push_back(entry);
      } else {
        file_.dropped_layers.insert(name);
      }
    }
    return kept;
  }

  const Config& options_;
  Keras2File& file_;
  std::set<std::string> functional_;
  std::map<std::string, std::int64_t> first_calls_;
  /// The layers that have their axes swapped, with how many results do.
  std::map<std::string, int> time_major_;
  std::vector<Config> entries_;
};

const Config& layers_of(const Config& model) {
  const Config& options = model.at("config");
  return options.is_list() ? options : options.at("layers");
}

/// The options, its own or of a layer inside, that give the shape of the entry's input; or null.
const Config& declared_input(const Config& entry) {
  const Config& options = entry.at("config");
  if (!value_of(options, "batch_input_shape").is_null()) return options;
  const bool is_model = is_functional(entry) || class_of(entry) == "Sequential";
  if (is_model && !layers_of(entry).as_list().empty())
    return declared_input(layers_of(entry).as_list()[0]);
  return value_of(options, "batch_input_shape");
}

/// With an InputLayer first, wherever its shape is known.
std::vector<Config> stack_of(const Config& model) {
  std::vector<Config> layers = layers_of(model).as_list();
  if (layers.empty() || class_of(layers[0]) == "InputLayer") return layers;
  const Config& declared = declared_input(layers[0]);
  const Config& recorded = value_of(model.at("config"), "build_input_shape");
  const Config& shape = !declared.is_null() ? declared.at("batch_input_shape")
                        : !recorded.is_null()
                            ? recorded
                            : value_of(value_of(model, "build_config"), "input_shape");
  if (shape.is_null()) return layers;
  const Config& dtype = value_of(declared, "dtype");
  Config options = Config::map({{"batch_input_shape", shape}});
  if (dtype.is_string() && !dtype.as_string().starts_with("mixed")) options.set("dtype", dtype);
  const Config& first_name = value_of(layers[0].at("config"), "name");
  if (first_name.is_string()) options.set("name", first_name.as_string() + "_input");
  layers.insert(layers.begin(), object("InputLayer", std::move(options)));
  return layers;
}

/// The same chain in the form of a functional model, which can hold operations too.
Config as_functional(std::vector<Config> layers, Config options) {
  Config link;
  for (Config& layer : layers) {
    layer.set("inbound_nodes",
              link.is_null() ? Config::list() : Config::list({Config::list({link})}));
    link = Config::list({name_of(layer), 0, 0});
    if (options.find("input_layers") == nullptr) options.set("input_layers", Config::list({link}));
  }
  options.set("output_layers", Config::list({link}));
  options.set("layers", Config::list(std::move(layers)));
  return options;
}

Config upgrade_layer(Config entry, Keras2File& file) {
  const auto upgrade_inner = [&](const Config& inner) { return upgrade_layer(inner, file); };
  if (class_of(entry) == "Sequential") {
    std::vector<Config> layers = stack_of(entry);
    Config options = entry.at("config").is_list() ? Config::map() : entry.at("config");
    options.erase("build_input_shape");
    if (std::any_of(layers.begin(), layers.end(), is_time_major) &&
        class_of(layers[0]) == "InputLayer") {
      entry.set("class_name", "Functional");
      entry.set("config", as_functional(std::move(layers), std::move(options)));
      return upgrade_layer(std::move(entry), file);
    }
    std::transform(layers.begin(), layers.end(), layers.begin(), upgrade_inner);
    options.set("layers", Config::list(std::move(layers)));
    if (entry.find("name") != nullptr) options.set("name", entry.at("name"));
    entry.set("config", std::move(options));
  } else if (is_functional(entry)) {
    entry.set("class_name", "Functional");
    entry.set("config", FunctionalRewriter(entry.at("config"), file).rewrite());
  } else {
    upgrade_options(entry, upgrade_inner);
    return entry;
  }
  for (const char* key : {"module", "registered_name", "build_config", "keras_version", "backend"})
    entry.erase(key);
  return entry;
}

}  // namespace

std::optional<Keras2File> keras2_origin(std::string_view version, std::string_view backend,
                                        const Config& model_config) {
  Keras2File file;
  file.theano = backend == "theano";
  int major = -1;
  const char *next = version.data(), *end = next + version.size();
  for (int* part : {&major, &file.minor, &file.patch}) {
    next = std::from_chars(next, end, *part).ptr;
    if (next != end) ++next;
  }
  if (major < 0) {
    const auto has_old_input = [](const Config& item) {
      return !value_of(item, "batch_input_shape").is_null();
    };
    return any_item(model_config, has_old_input) ? std::optional(Keras2File()) : std::nullopt;
  }
  if (major == 1) {
    fail<UnsupportedError>(
        "it was written by Keras {}, and cornu reads files from Keras 2.0 on. Load its weights "
        "into the same model in Keras 2, and save that.",
        excerpt(version));
  }
  file.standalone = file.minor < 4 && !version.ends_with("-tf");
  return major == 2 ? std::optional(file) : std::nullopt;
}

Config upgrade_model(const Config& model_config, Keras2File& file) {
  return upgrade_layer(plain(model_config), file);
}

}  // namespace cornu::internal
