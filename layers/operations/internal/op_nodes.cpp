#include <cornu/layers/operations/internal/op_nodes.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tagged.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/internal/tensor_config.h>
#include <cornu/layers/operations/internal/operation.h>

namespace cornu::internal {

namespace {

using Refer = std::function<Config(const Tensor&)>;
using Resolve = std::function<Tensor(const Config&)>;

/// The operands that are sizes, positions or options, where a list of numbers is not an array.
bool is_plain(const OperationRule& rule, std::string_view operand) {
  return (operand == "key" && rule.steps == Steps::subscript) || operand == "start_indices";
}

bool holds_objects(const Config& value, bool symbolic_only) {
  if (!value.is_list())
    return symbolic_only ? is_tagged(value, "__keras_tensor__") : value.is_map();
  return std::any_of(value.as_list().begin(), value.as_list().end(),
                     [&](const Config& item) { return holds_objects(item, symbolic_only); });
}

/// The dtype that Keras gives to nested Python lists.
DType dtype_of_lists(const Config& value) {
  if (value.kind() == Config::Kind::boolean) return DType::bool_;
  if (!value.is_list())
    return value.kind() == Config::Kind::integer ? DType::int32 : DType::float64;
  DType dtype = DType::bool_;
  for (const Config& item : value.as_list()) dtype = result_type(dtype, dtype_of_lists(item));
  return dtype;
}

Tensor constant_of(const Config& value) {
  if (!value.is_list()) return array_from_config(value);
  return cast(tensor_from_config(value), dtype_of_lists(value));
}

Argument read_operand(const Config& value, bool plain, const Resolve& resolve) {
  if (is_tagged(value, "__keras_tensor__")) return resolve(value);
  if (is_tagged(value, "__numpy__") || is_tagged(value, "__tensor__")) return constant_of(value);
  if (is_tagged(value, "__tuple__"))
    return read_operand(value.at("config").at("value"), plain, resolve);
  if (!value.is_list()) return Argument(value);
  if (!holds_objects(value, plain)) return plain ? Argument(value) : Argument(constant_of(value));
  Argument list;
  list.items.emplace();
  for (const Config& item : value.as_list())
    list.items->push_back(read_operand(item, plain, resolve));
  return list;
}

Config write_operand(const Argument& operand, const Refer& refer) {
  if (operand.items) {
    Config list = Config::list();
    for (const Argument& item : *operand.items) list.push_back(write_operand(item, refer));
    return list;
  }
  const Tensor& tensor = operand.tensor;
  if (!tensor.defined()) return operand.value;
  if (tensor.is_symbolic()) return refer(tensor);
  if (tensor.rank() > 0) return tensor_to_config(tensor);
  // A bare number would lose its dtype.
  const Config array =
      Config::map({{"value", tensor.item()}, {"dtype", to_string(tensor.dtype())}});
  return Config::map({{"class_name", "__numpy__"}, {"config", array}});
}

std::vector<Argument> read_operands(const OperationRule& rule, const Config& node,
                                    Config& attributes, const Resolve& resolve) {
  const std::vector<std::string> names = words_of(rule.operands);
  const std::vector<Config>& args = node.at("args").as_list();
  const bool any_number = rule.operands == "*";
  const std::vector<std::string> options = words_of(rule.attributes);
  if (!any_number && args.size() > names.size() + options.size())
    fail("it takes {} operands, but has {}.", names.size(), args.size());
  std::vector<Argument> operands(any_number ? args.size() : names.size());
  // Older versions of Keras pass some attributes with the operands, by position or by keyword.
  for (std::size_t i = 0; i < args.size(); ++i) {
    if (i < operands.size()) {
      operands[i] = read_operand(args[i], !any_number && is_plain(rule, names[i]), resolve);
    } else {
      attributes.set(options[i - operands.size()], args[i]);
    }
  }
  const Config* kwargs = node.find("kwargs");
  if (kwargs == nullptr) return operands;
  for (const std::string& key : kwargs->keys()) {
    const std::size_t position = std::find(names.begin(), names.end(), key) - names.begin();
    if (position < names.size() && !any_number) {
      operands[position] = read_operand(kwargs->at(key), is_plain(rule, key), resolve);
    } else {
      attributes.set(key, kwargs->at(key));
    }
  }
  return operands;
}

/// Puts into today's form what earlier releases of Keras 3 wrote in another.
void modernize(const OperationRule& rule, Config& attributes, std::vector<Argument>& operands) {
  const auto take = [&](std::string_view key) {
    Config value = attributes.at(key);
    attributes.erase(key);
    return value;
  };
  if (rule.name == "Threshold" && attributes.find("threshold_value") != nullptr) {
    attributes.set("threshold", take("threshold_value"));
    attributes.set("default_value", take("value"));
  }
  if (rule.name == "RMSNorm" && attributes.find("scale") != nullptr)
    operands[1] =
        read_operand(take("scale"), false, [](const Config& /*item*/) { return Tensor(); });
}

void check_attributes(const OperationRule& rule, Config& attributes) {
  const std::vector<std::string> known = words_of(rule.attributes);
  const auto is_known = [&](const std::string& key) {
    return std::find(known.begin(), known.end(), key) != known.end();
  };
  attributes.erase("name");
  // Keras 3.4 to 3.10 give every operation a policy, which none of them uses.
  const Config* dtype = attributes.find("dtype");
  if (dtype != nullptr && (dtype->is_map() || !is_known("dtype"))) attributes.erase("dtype");
  for (const std::string& key : attributes.keys()) {
    if (!is_known(key)) fail<UnsupportedError>("cornu does not know its option \"{}\".", key);
  }
}

}  // namespace

bool is_operation(const Layer& layer) { return dynamic_cast<const Operation*>(&layer) != nullptr; }

Config operation_entry(const Node& node, const Refer& refer) {
  const Operation operation = node.layer;
  const OperationRule& rule = operation.rule();
  Config config = operation.attributes();
  config.set("name", operation.name());
  std::vector<Config> args;
  for (const Argument& operand : operation.operands(node.inputs))
    args.push_back(write_operand(operand, refer));
  const Config call =
      Config::map({{"args", Config::list(std::move(args))}, {"kwargs", Config::map()}});
  return Config::map({{"module", rule.module},
                      {"class_name", rule.name},
                      {"config", config},
                      {"registered_name", rule.name},
                      {"name", operation.name()},
                      {"inbound_nodes", Config::list({call})}});
}

bool is_operation_entry(const Config& entry) {
  const Config* module = entry.find("module");
  if (module == nullptr || !module->is_string()) return false;
  const std::string& name = module->as_string();
  return name.starts_with("keras.") &&
         (name.find(".ops.") != std::string::npos || name.ends_with(".activations.activations"));
}

bool is_known_operation(const Config& entry) {
  return find_operation(entry.at("class_name").as_string()) != nullptr;
}

Tensors apply_operation_entry(const Config& entry, const Config& inbound_node,
                              const Resolve& resolve) {
  const std::string& class_name = entry.at("class_name").as_string();
  const OperationRule* rule = find_operation(class_name);
  if (rule == nullptr) fail<UnsupportedError>("cornu lacks the operation {}.", class_name);
  const Config* name = entry.find("name");
  Config attributes = entry.at("config");
  std::vector<Argument> operands;
  try {
    operands = read_operands(*rule, inbound_node, attributes, resolve);
    modernize(*rule, attributes, operands);
    check_attributes(*rule, attributes);
  } catch (Error& error) {
    error.add_context(text("The operation {}", class_name));
    throw;
  }
  return Operation::add_node(*rule, std::move(operands), std::move(attributes),
                             name != nullptr ? name->as_string() : std::string());
}

}  // namespace cornu::internal
