#include <cornu/framework/internal/symbolic.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/fields.h>

namespace cornu::internal {

namespace {

Config tagged(std::string_view class_name, Config config) {
  return Config::map({{"class_name", class_name}, {"config", std::move(config)}});
}

Config index_config(const Index& index) {
  using Bound = ConfigCodec<std::optional<std::int64_t>>;
  if (index.kind == Index::Kind::position) return index.position;
  if (index.kind == Index::Kind::new_axis) return {};
  if (index.kind == Index::Kind::ellipsis) return tagged("__ellipsis__", Config::map());
  const auto& [start, stop, step] = index.slice;
  return tagged("__slice__", Config::map({{"start", Bound::write(start)},
                                          {"stop", Bound::write(stop)},
                                          {"step", step == 1 ? Config() : Config(step)}}));
}

}  // namespace

Argument::Argument(const Operand& given)
    : tensor(given.tensor()), value(given.is_number() ? config_of(given.number()) : Config()) {}

bool any_symbolic(const Operand& a, const Operand& b) {
  return a.tensor().is_symbolic() || b.tensor().is_symbolic();
}

bool any_symbolic(const Tensors& tensors) {
  return std::any_of(tensors.begin(), tensors.end(),
                     [](const Tensor& tensor) { return tensor.is_symbolic(); });
}

Tensor graph_node(std::string_view operation, std::vector<Argument> operands,
                  Attributes attributes) {
  return graph_nodes(operation, std::move(operands), attributes).front();
}

Config config_of(Scalar number) {
  if (is_floating(number.default_dtype())) return number.as_double();
  if (number.default_dtype() == DType::bool_) return number.as_integer() != 0;
  return number.as_integer();
}

Config config_of(const Shape& sizes) { return Config::list({sizes.begin(), sizes.end()}); }

Config config_of(const Axes& axes, const Tensor& x) {
  if (axes.all()) return {};
  const Shape chosen = axes.resolve(x.shape());
  return chosen.rank() == 1 ? Config(chosen[0]) : config_of(chosen);
}

Config config_of(std::optional<int> axis) { return ConfigCodec<std::optional<int>>::write(axis); }

Config config_of(std::optional<DType> dtype) {
  return ConfigCodec<std::optional<DType>>::write(dtype);
}

Config config_of(std::span<const Index> subscript) {
  Config key = Config::list();
  for (const Index& index : subscript) key.push_back(index_config(index));
  return key;
}

}  // namespace cornu::internal
