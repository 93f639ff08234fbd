#include <cornu/layers/internal/tensor_config.h>

#include <cstdint>
#include <vector>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/layers/one_or_more.h>

namespace cornu::internal {
namespace {

Config nest(const Shape& shape, int axis, const double*& next) {
  if (axis == shape.rank()) return *next++;
  Config list = Config::list();
  for (std::int64_t i = 0; i < shape[axis]; ++i) list.push_back(nest(shape, axis + 1, next));
  return list;
}

void unnest(const Config& item, const Shape& shape, int axis, std::vector<double>& values) {
  if (axis == shape.rank()) {
    values.push_back(item.kind() == Config::Kind::boolean ? item.as_bool() : item.as_double());
    return;
  }
  const auto size = static_cast<std::int64_t>(item.as_list().size());
  if (size != shape[axis]) detail::refuse_ragged(axis, shape[axis], size);
  for (const Config& inner : item.as_list()) unnest(inner, shape, axis + 1, values);
}

Tensor from_lists(const Config& config) {
  Shape shape;
  for (const Config* item = &config; item->is_list(); item = &item->as_list().front()) {
    shape.push_back(static_cast<std::int64_t>(item->as_list().size()));
    if (shape.back() == 0) break;
  }
  std::vector<double> values;
  unnest(config, shape, 0, values);
  return Tensor(values, shape);
}

}  // namespace

Config tensor_to_config(const Tensor& tensor) {
  const std::vector<double> values = tensor.to_vector<double>();
  if (tensor.rank() == 0) return values.front();
  const double* next = values.data();
  // NumPy has no bfloat16.
  const DType dtype = tensor.dtype() == DType::bfloat16 ? DType::float32 : tensor.dtype();
  Config array = Config::map({{"dtype", to_string(dtype)}});
  array.set("value", nest(tensor.shape(), 0, next));
  Config config = Config::map({{"class_name", "__numpy__"}});
  config.set("config", std::move(array));
  return config;
}

Tensor tensor_from_config(const Config& config) {
  if (!config.is_map()) return from_lists(config);
  const std::string& kind = config.at("class_name").as_string();
  if (kind != "__numpy__" && kind != "__tensor__") {
    fail("Expected a number or an array, but got an object of class \"{}\".", kind);
  }
  const Config& array = config.at("config");
  const Tensor values = from_lists(array.at("value"));
  // Other dtypes, of which NumPy has more than cornu, stay as the numbers were written.
  return array.at("dtype") == Config("float32") ? cast(values, DType::float32) : values;
}

Tensor array_from_config(const Config& config) {
  const Config& array = config.at("config");
  const Tensor numbers = tensor_from_config(array.at("value"));
  const std::string& dtype = array.at("dtype").as_string();
  if (dtype.find("int") == std::string::npos) return cast(numbers, parse_dtype(dtype));
  return cast(numbers, dtype == "int64" || dtype == "uint32" ? DType::int64 : DType::int32);
}

}  // namespace cornu::internal

cornu::Config cornu::detail::listed_numbers(const Config& config) {
  const Config& value = config.is_map() ? config.at("config").at("value") : config;
  if (value.is_list()) return value;
  return value.is_null() ? Config::list() : Config::list({value});
}
