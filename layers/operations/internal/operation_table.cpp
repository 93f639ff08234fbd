#include <cornu/layers/operations/internal/operation_table.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/fields.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>

namespace cornu::internal {

namespace {

Scalar scalar_of(const Config& value) {
  if (value.kind() == Config::Kind::boolean) return value.as_bool();
  if (value.kind() == Config::Kind::integer) return value.as_integer();
  return value.as_double();
}

Index index_of(const Config& item) {
  if (item.is_null()) return kNewAxis;
  if (!item.is_map()) return item.as_integer();
  if (item.at("class_name") == Config("__ellipsis__")) return kEllipsis;
  if (item.at("class_name") != Config("__slice__"))
    fail<UnsupportedError>("a key holds integers, slices, None and '...', but has {}.", item);
  const auto bound = [&](std::string_view name) {
    return ConfigCodec<std::optional<std::int64_t>>::read(item.at("config").at(name));
  };
  return Slice{bound("start"), bound("stop"), bound("step").value_or(1)};
}

}  // namespace

Tensor OperationCall::tensor_of(const Argument& operand) {
  if (operand.tensor.defined()) return operand.tensor;
  if (operand.items || operand.value.is_list()) {
    fail<UnsupportedError>("an operand must be a tensor or a number, but is a list.");
  }
  const Scalar number = scalar_of(operand.value);
  return full({}, number, number.default_dtype());
}

Operand OperationCall::operand(std::size_t position) const {
  const Argument& given = operands_.at(position);
  if (given.value.kind() == Config::Kind::boolean) return given.value.as_bool();
  if (given.value.kind() == Config::Kind::integer) return given.value.as_integer();
  if (given.value.kind() == Config::Kind::real) return given.value.as_double();
  return tensor_of(given);
}

Tensor OperationCall::optional_tensor(std::size_t position) const {
  const Argument& given = operands_.at(position);
  const bool absent = !given.tensor.defined() && !given.items && given.value.is_null();
  return absent ? Tensor() : tensor_of(given);
}

Tensors OperationCall::tensors(std::size_t position) const {
  const std::optional<std::vector<Argument>>& items = operands_.at(position).items;
  if (!items) fail("the operand must be a list of tensors.");
  Tensors all;
  for (const Argument& item : *items) all.push_back(tensor_of(item));
  return all;
}

Tensors OperationCall::all_tensors() const {
  Tensors all;
  for (const Argument& operand : operands_) all.push_back(tensor_of(operand));
  return all;
}

const Config& OperationCall::value(std::string_view name) const {
  static const Config absent;
  if (const Config* attribute = attributes_.find(name)) return *attribute;
  const std::vector<std::string> names = words_of(rule_.operands);
  const std::size_t position = std::find(names.begin(), names.end(), name) - names.begin();
  if (position == names.size()) return absent;
  if (operands_[position].items || operands_[position].tensor.defined())
    fail<UnsupportedError>("{} must be a constant, but is a tensor.", name);
  return operands_[position].value;
}

const Config& OperationCall::required(std::string_view name) const {
  if (!has(name)) fail("{} must be given.", name);
  return value(name);
}

std::int64_t OperationCall::integer(std::string_view name,
                                    std::optional<std::int64_t> fallback) const {
  return fallback && !has(name) ? *fallback : required(name).as_integer();
}

double OperationCall::real(std::string_view name, std::optional<double> fallback) const {
  return fallback && !has(name) ? *fallback : required(name).as_double();
}

bool OperationCall::flag(std::string_view name, bool fallback) const {
  return has(name) ? value(name).as_bool() : fallback;
}

std::string OperationCall::word(std::string_view name, std::string_view fallback) const {
  return has(name) ? value(name).as_string() : std::string(fallback);
}

Scalar OperationCall::number(std::string_view name) const { return scalar_of(required(name)); }

Shape OperationCall::sizes(std::string_view name) const {
  const Config& given = required(name);
  if (!given.is_list()) return {given.as_integer()};
  Shape sizes;
  for (const Config& size : given.as_list())
    sizes.push_back(size.is_null() ? kAnySize : size.as_integer());
  return sizes;
}

int OperationCall::axis(int fallback, std::string_view name) const {
  return has(name) ? ConfigCodec<int>::read(value(name)) : fallback;
}

std::optional<int> OperationCall::optional_axis() const {
  return ConfigCodec<std::optional<int>>::read(value("axis"));
}

Axes OperationCall::axes(std::string_view name) const {
  return has(name) ? Axes(sizes(name)) : Axes();
}

std::optional<DType> OperationCall::dtype() const {
  return ConfigCodec<std::optional<DType>>::read(value("dtype"));
}

void OperationCall::refuse(std::string_view name) const {
  if (has(name) && value(name) != Config(false))
    fail<UnsupportedError>("cornu lacks the option {}, which is {}.", name, value(name));
}

const OperationRule* find_operation(std::string_view name) {
  static const std::vector<OperationRule>* const table = [] {
    auto* all = new std::vector<OperationRule>;
    for (const auto& part : {elementwise_operations(), array_operations(), network_operations(),
                             window_operations(), image_operations()})
      all->insert(all->end(), part.begin(), part.end());
    return all;
  }();
  const auto found = std::find_if(table->begin(), table->end(),
                                  [&](const OperationRule& rule) { return rule.name == name; });
  return found == table->end() ? nullptr : &*found;
}

std::vector<std::string> words_of(std::string_view names) {
  std::vector<std::string> words;
  while (!names.empty()) {
    const std::size_t length = std::min(names.find(' '), names.size());
    words.emplace_back(names.substr(0, length));
    names.remove_prefix(std::min(length + 1, names.size()));
  }
  return words;
}

std::vector<Index> subscript_of(const Config& key) {
  if (!key.is_list()) return {index_of(key)};
  std::vector<Index> subscript;
  subscript.reserve(key.as_list().size());
  for (const Config& item : key.as_list()) subscript.push_back(index_of(item));
  return subscript;
}

}  // namespace cornu::internal
