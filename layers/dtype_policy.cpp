#include <cornu/layers/dtype_policy.h>

#include <atomic>
#include <bit>
#include <cstdint>

#include <cornu/framework/internal/message.h>

namespace cornu {

using internal::fail;

namespace {

constexpr std::string_view kMixed = "mixed_";

/// As a number, since Clang needs libatomic for an atomic struct.
std::atomic<std::uint16_t>& default_policy() {
  static std::atomic<std::uint16_t> policy{
      std::bit_cast<std::uint16_t>(DTypePolicy(DType::float32))};
  return policy;
}

DType compute_dtype_of(std::string_view name) {
  if (name == "mixed_float16" || name == "mixed_bfloat16") name.remove_prefix(kMixed.size());
  if (name.starts_with(kMixed) || name.find("_from_") != std::string_view::npos) {
    fail<UnsupportedError>(
        "cornu lacks the dtype policy \"{}\". Use float32, float64, float16, bfloat16, "
        "mixed_float16 or mixed_bfloat16.",
        name);
  }
  return parse_dtype(name);
}

}  // namespace

DTypePolicy::DTypePolicy() : DTypePolicy(std::bit_cast<DTypePolicy>(default_policy().load())) {}

DTypePolicy::DTypePolicy(DType dtype) : compute_(dtype), variable_(dtype) {
  if (!is_floating(dtype))
    fail<DTypeError>("A layer's dtype must be float32, float64, float16 or bfloat16, but is {}.",
                     dtype);
}

DTypePolicy::DTypePolicy(std::string_view name) : DTypePolicy(compute_dtype_of(name)) {
  if (name.starts_with(kMixed)) variable_ = DType::float32;
}

std::string DTypePolicy::name() const {
  return std::string(compute_ == variable_ ? "" : kMixed) + to_string(compute_);
}

DTypePolicy DTypePolicy::from_config(const Config& config) {
  if (config.is_null()) return {};
  const Config& name = config.is_map() ? config.at("config").at("name") : config;
  return name.is_null() ? DTypePolicy() : DTypePolicy(name.as_string());
}

void set_dtype_policy(const DTypePolicy& policy) {
  default_policy() = std::bit_cast<std::uint16_t>(policy);
}

}  // namespace cornu
