#include <cornu/framework/internal/budget.h>
#include <cornu/models/internal/graph_config.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/logic.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/keywords.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_call.h>
#include <cornu/layers/internal/mask_nodes.h>
#include <cornu/layers/internal/tensor_config.h>
#include <cornu/layers/operations/internal/op_nodes.h>
#include <cornu/layers/recurrent/cell.h>
#include <cornu/models/internal/keras_graph.h>
#include <cornu/models/internal/model_state.h>
#include <cornu/models/internal/structure.h>
#include <cornu/models/saving/internal/file_limits.h>

namespace cornu::internal {

namespace {

using Resolve = std::function<Tensor(const Config&)>;

bool is_reference(const Config& item) { return is_tagged(item, "__keras_tensor__"); }

const Config& name_of(const Config& entry) {
  const Config* name = entry.find("name");
  if (name == nullptr && entry.find("config") != nullptr && entry.at("config").is_map())
    name = entry.at("config").find("name");
  return name != nullptr ? *name : entry.at("class_name");
}

/// Turns one of a layer's `inbound_nodes` into a call.
class CallReader {
 public:
  CallReader(const AnyLayer& layer, const Config& node, const Resolve& resolve) : layer_(layer) {
    const auto is_tensor = [](const Config& item) {
      return is_reference(item) || is_tagged(item, "__tensor__") || is_tagged(item, "__numpy__") ||
             is_leaf(item);
    };
    saved_.form = map_items(without_tuples(node), is_tensor, [&](const Config& item) {
      saved_.tensors.push_back(is_reference(item) ? resolve(item) : array_from_config(item));
      return leaf(saved_.tensors.size() - 1);
    });
  }

  Tensors call() {
    const Config* own = saved_.form.find(kOwnNodeKey);
    Config kwargs = saved_.form.find("kwargs") ? saved_.form.at("kwargs") : Config::map();
    NodeRules rules;
    if (own == nullptr) {
      rules.from_keras = saved_;
      rules.from_keras.form.set("kwargs", kwargs);
    } else {
      rules.training_wins = read_own(*own, kwargs);
    }
    read_inputs(kwargs);
    for (const std::string& key : kwargs.keys()) {
      if (!kwargs.at(key).is_null()) read_keyword(key, kwargs.at(key));
    }
    if (const Config* masks = own != nullptr ? own->find("input_masks") : nullptr) {
      for (const Config& pair : masks->as_list()) {
        if (pair.as_list().size() != 2) fail("input_masks must hold pairs, but holds {}.", pair);
        attach(pair.as_list()[0].as_integer(), pair.as_list()[1]);
      }
    }
    const Tensors all = arguments_of(inputs_, options_);
    if (std::none_of(all.begin(), all.end(), [](const Tensor& x) { return x.is_symbolic(); }))
      fail("it is called on no tensor of the graph.");
    if (own == nullptr && options_.mask.defined() && layer_->class_name() == "Softmax") {
      // Keras broadcasts this layer's mask, as it would a term of a sum, and rounds a real one.
      options_.mask = (options_.mask > 0.5) & ones_like(all.front(), DType::bool_);
    }
    return with_rules(layer_->outputs(inputs_, options_), std::move(rules));
  }

 private:
  /// Returns whether the node's `training` wins.
  static bool read_own(const Config& own, Config& kwargs) {
    for (const std::string& key : own.keys()) {
      if (key != "implied" && key != "kwargs" && key != "input_masks" && key != "training_wins")
        fail<UnsupportedError>("its call has the rule {}, from a later cornu.", Config(key));
    }
    if (const Config* implied = own.find("implied")) {
      for (const Config& name : implied->as_list()) kwargs.erase(name.as_string());
    }
    if (const Config* more = own.find("kwargs")) {
      for (const std::string& key : more->keys()) kwargs.set(key, more->at(key));
    }
    const Config* wins = own.find("training_wins");
    return wins != nullptr && wins->as_bool();
  }

  Tensor tensor(const Config& item) const {
    if (!is_leaf(item)) fail<UnsupportedError>("it is given {} where cornu needs a tensor.", item);
    return saved_.tensors.at(position_of(item));
  }

  Tensors tensors(const Config& structure) const {
    const auto is_value = [](const Config& item) {
      return is_leaf(item) || !(item.is_list() || item.is_map());
    };
    Tensors flat;
    map_items(structure, is_value, [&](const Config& item) {
      flat.push_back(tensor(item));
      return item;
    });
    return flat;
  }

  /// Takes from `kwargs` the inputs that were given by keyword, and adds to it the keywords that
  /// were given by position.
  void read_inputs(Config& kwargs) {
    const CallStyle style = call_style(layer_);
    const std::vector<Config>& args = saved_.form.at("args").as_list();
    const auto parameters = parameters_of(style);
    if (style == CallStyle::custom && !is_cell() && !args.empty()) {
      inputs_ = tensors(saved_.form.at("args"));
      if (args.size() == 1) name_inputs(args.front());
      return;
    }
    if (args.size() > parameters.size())
      fail("it takes {} arguments, but is given {}.", parameters.size(), args.size());
    for (std::size_t i = 0; i < args.size(); ++i) kwargs.set(parameters[i], args[i]);
    for (const std::string_view key :
         {"inputs", "sequences", "sequence", "x", "query", "value", "key"}) {
      const Config* found = kwargs.find(key);
      if (found == nullptr) continue;
      if (!found->is_null()) {
        const Tensors more = tensors(*found);
        inputs_.insert(inputs_.end(), more.begin(), more.end());
        if (key == "inputs") name_inputs(*found);
      }
      kwargs.erase(key);
    }
  }

  bool is_cell() const { return layer_.get_if<Cell>() != nullptr; }

  std::vector<std::string_view> parameters_of(CallStyle style) const {
    if (is_cell()) return {"inputs", "states", "training"};
    if (style == CallStyle::multi_head) {
      return {"query", "value", "key", "query_mask", "value_mask", "key_mask", "attention_mask"};
    }
    const std::string type = layer_->class_name();
    const bool has_state = type.find("LSTM") != std::string::npos || type == "GRU" ||
                           type.ends_with("RNN") || type == "Bidirectional";
    if (has_state) return {"sequences", "initial_state", "mask"};
    const bool mask_is_second = style == CallStyle::attention || type == "Softmax" ||
                                type == "GlobalAveragePooling1D" || type == "Lambda";
    return {"inputs", mask_is_second ? "mask" : "training"};
  }

  void name_inputs(const Config& structure) {
    if (!structure.is_map() || is_leaf(structure)) return;
    std::vector<std::string> names = leaf_names(structure);
    if (names.size() == inputs_.size()) inputs_.set_names(std::move(names));
  }

  void attach(std::int64_t position, const Config& mask) {
    if (position < 0 || position >= std::ssize(inputs_))
      fail("it has {} inputs, but a mask for number {}.", inputs_.size(), position);
    inputs_[position] = inputs_[position].with_mask(mask.is_null() ? Tensor() : tensor(mask));
  }

  void read_masks(const Config& structure) {
    std::vector<Config> masks;
    map_items(
        structure, [](const Config& item) { return is_leaf(item) || item.is_null(); },
        [&](const Config& item) { return masks.emplace_back(item); });
    // Keras looks for the masks on an attention layer's inputs only if it is given no list.
    const bool replaces_all = call_style(layer_) == CallStyle::attention;
    for (std::size_t i = 0; i < masks.size() && i < inputs_.size(); ++i) {
      if (!masks[i].is_null() || replaces_all) attach(static_cast<std::int64_t>(i), masks[i]);
    }
  }

  void read_keyword(const std::string& key, const Config& value) {
    if (key == "initial_state" || (key == "states" && is_cell())) {
      options_.initial_state = tensors(value);
    } else if (key == "training") {
      options_.training = value.as_bool();
    } else if (key == "mask" && (value.is_list() || value.is_map()) && !is_leaf(value)) {
      read_masks(value);
    } else {
      const auto is_key = [&](const auto& keyword) { return keyword.name == key; };
      const auto* one = std::find_if(kTensorKeywords.begin(), kTensorKeywords.end(), is_key);
      const auto* flag = std::find_if(kFlagKeywords.begin(), kFlagKeywords.end(), is_key);
      if (one != kTensorKeywords.end()) {
        options_.*one->field = tensor(value);
      } else if (flag != kFlagKeywords.end()) {
        options_.*flag->field = value.as_bool();
      } else {
        fail<UnsupportedError>("it is called with the keyword {}, which cornu lacks.", Config(key));
      }
    }
  }

  const AnyLayer& layer_;
  SavedCall saved_;
  Tensors inputs_;
  CallOptions options_;
};

class GraphReader {
 public:
  explicit GraphReader(const std::vector<Config>& configs) {
    const std::vector<AnyLayer> layers = read_layers(configs);
    for (std::size_t i = 0; i < configs.size(); ++i) {
      const Config& name = name_of(configs[i]);
      if (!positions_.emplace(name.as_string(), i).second)
        fail("two layers of a model are named {}.", name);
      Entry& entry = entries_.emplace_back(Entry{&configs[i], layers[i], {}, {}});
      if (const auto* input = layers[i].get_if<InputLayer>()) {
        entry.results.emplace_back(input->symbol());
      } else {
        entry.nodes = configs[i].at("inbound_nodes").as_list();
      }
    }
  }

  /// A shared layer's later call may need an entry further on. It then waits for that one.
  void call_layers() {
    std::vector<std::size_t> queue(entries_.size());
    std::iota(queue.begin(), queue.end(), 0);
    std::vector<std::vector<std::size_t>> waiting_for(entries_.size());
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const std::size_t position = queue[next];
      for (Entry& entry = entries_[position]; entry.waits();) {
        if (const std::optional<std::size_t> needed = missing_input(entry)) {
          waiting_for[*needed].push_back(position);
          break;
        }
        call_next(entry);
        queue.insert(queue.end(), waiting_for[position].begin(), waiting_for[position].end());
        waiting_for[position].clear();
      }
    }
    for (const Entry& entry : entries_) {
      if (entry.waits())
        fail("the layers form a cycle, so that {} never gets its inputs.", name_of(*entry.config));
    }
  }

  /// Reads "input_layers" or "output_layers", and returns the structure.
  Config read_ends(const Config& ends, Tensors& tensors) const {
    const auto is_history = [](const Config& item) {
      if (item.is_list()) return !item.as_list().empty() && item.as_list().front().is_string();
      return !item.is_map() || is_leaf(item);
    };
    return map_items(without_tuples(ends), is_history, [&](const Config& history) {
      tensors.push_back(find(history, /*is_end=*/true));
      return leaf(tensors.size() - 1);
    });
  }

 private:
  struct Entry {
    const Config* config;
    AnyLayer layer;  ///< None for an operation.
    std::vector<Config> nodes;
    std::vector<Tensors> results;  ///< Of each call so far.

    bool waits() const { return results.size() < nodes.size(); }
  };

  /// Undefined if that call has not been made yet.
  Tensor find(const Config& history, bool is_end = false) const {
    if (!history.is_list() || history.as_list().size() != 3)
      fail("a tensor must be given as [layer, call, result], but is {}.", history);
    const std::vector<Config>& parts = history.as_list();
    const auto position = positions_.find(parts[0].as_string());
    if (position == positions_.end()) fail("the tensor {} is of a layer that it lacks.", history);
    const Entry& entry = entries_[position->second];
    std::int64_t call = parts[1].as_integer();
    if (is_end && call > 0 && entry.layer.has_value() &&
        call_style(entry.layer) == CallStyle::functional) {
      --call;
    }
    if (call < 0 || call >= std::max(std::ssize(entry.nodes), std::ssize(entry.results)))
      fail("the tensor {} is of a call that the layer lacks.", history);
    if (call >= std::ssize(entry.results)) return {};
    const std::int64_t result = parts[2].as_integer();
    if (result < 0 || result >= std::ssize(entry.results[call]))
      fail("the tensor {} is a result that the layer lacks.", history);
    return entry.results[call][result];
  }

  Tensor resolve(const Config& reference) const {
    return find(reference.at("config").at("keras_history"));
  }

  /// The position of an entry that has yet to give an input of this one's next call.
  std::optional<std::size_t> missing_input(const Entry& entry) const {
    const Config& node = entry.nodes[entry.results.size()];
    if (!node.is_map()) {
      fail<UnsupportedError>("the layer {} is connected as in Keras 2.", name_of(*entry.config));
    }
    std::optional<std::size_t> missing;
    map_items(node, is_reference, [&](const Config& reference) {
      if (!resolve(reference).defined()) {
        const Config& history = reference.at("config").at("keras_history");
        missing = positions_.at(history.as_list()[0].as_string());
      }
      return Config();
    });
    return missing;
  }

  void call_next(Entry& entry) const {
    const Config& node = entry.nodes[entry.results.size()];
    const Resolve resolver = [&](const Config& reference) { return resolve(reference); };
    if (!entry.layer.has_value()) {
      entry.results.push_back(apply_operation_entry(*entry.config, node, resolver));
      return;
    }
    try {
      entry.results.push_back(CallReader(entry.layer, node, resolver).call());
    } catch (Error& error) {
      blame(*entry.layer, error);
      throw;
    }
  }

  std::vector<Entry> entries_;
  std::map<std::string, std::size_t> positions_;
};

AnyLayer read_layer(const Config& entry) {
  if (names_operation(entry)) {
    if (is_known_operation(entry)) return {};
    fail<UnsupportedError>("cornu lacks the operation {}.", entry.at("class_name"));
  }
  const Config* module = entry.find("module");
  if (module != nullptr && *module == Config("cornu") && is_tagged(entry, "MaskOf")) {
    const std::int64_t rank = entry.at("config").at("rank").as_integer();
    if (rank < 0 || rank > Shape::kMaxRank) fail("a mask cannot have the rank {}.", rank);
    return MaskOf(static_cast<int>(rank));
  }
  return AnyLayer::from_config(entry);
}

}  // namespace

bool names_operation(const Config& entry) {
  if (entry.find("module") != nullptr) return is_operation_entry(entry);
  const Config* options = entry.find("config");
  return entry.find("inbound_nodes") != nullptr && is_known_operation(entry) &&
         options != nullptr && options->is_map() && options->find("trainable") == nullptr;
}

std::vector<AnyLayer> read_layers(const std::vector<Config>& entries) {
  std::vector<AnyLayer> layers;
  std::vector<std::string> refusals;
  std::uint64_t count = 0;
  for (const Config& entry : entries) {
    try {
      layers.push_back(read_layer(entry));
      if (Budget::current() == nullptr || !layers.back().has_value()) continue;
      count += count_nested_layers(*layers.back());
      require_within(&LoadLimits::layers, count, "it has too many layers");
    } catch (const UnsupportedError& error) {
      spend(Cost::layers);
      refusals.push_back(text("layer {}: {}", name_of(entry), error.what()));
    }
  }
  if (refusals.size() == 1) fail<UnsupportedError>("{}", refusals.front());
  if (!refusals.empty()) {
    fail<UnsupportedError>("{} of its layers cannot be loaded.\n{}", refusals.size(),
                           join(refusals, "\n"));
  }
  return layers;
}

void read_graph(const Model& model, const Config& config) {
  GraphReader reader(config.at("layers").as_list());
  reader.call_layers();
  Tensors inputs, outputs;
  Config input_structure = reader.read_ends(config.at("input_layers"), inputs);
  Config output_structure = reader.read_ends(config.at("output_layers"), outputs);
  adopt_graph(model, std::move(inputs), std::move(outputs), std::move(input_structure),
              std::move(output_structure));
}

}  // namespace cornu::internal
