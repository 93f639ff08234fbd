#include <cornu/layers/dtype_policy.h>

#include <cornu/framework/internal/message.h>

namespace cornu {

using internal::fail;

namespace {

DType policy_dtype(std::string_view name) {
  if (name.starts_with("mixed_") || name.find("_from_") != std::string_view::npos) {
    fail<UnsupportedError>(
        "cornu lacks the dtype policy \"{}\". Use float32, float64, float16 or bfloat16.", name);
  }
  return parse_dtype(name);
}

}  // namespace

DTypePolicy::DTypePolicy(DType dtype) : dtype_(dtype) {
  if (!is_floating(dtype))
    fail<DTypeError>("A layer's dtype must be float32, float64, float16 or bfloat16, but is {}.",
                     dtype);
}

DTypePolicy::DTypePolicy(std::string_view name) : DTypePolicy(policy_dtype(name)) {}

DTypePolicy DTypePolicy::from_config(const Config& config) {
  if (config.is_null()) return {};
  const Config& name = config.is_map() ? config.at("config").at("name") : config;
  return name.is_null() ? DTypePolicy() : DTypePolicy(name.as_string());
}

}  // namespace cornu
