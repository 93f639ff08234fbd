// Apart from device.cpp, because it has no state and so can be compiled into a plug-in.

#include <cornu/framework/device.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/parse_count.h>

namespace cornu {

Device::Device(std::string_view name) {
  if (name == "cpu") return;
  kind_ = DeviceKind::cuda;
  if (name == "cuda") return;
  constexpr std::string_view kPrefix = "cuda:";
  const auto index =
      name.starts_with(kPrefix) ? internal::parse_count(name.substr(kPrefix.size())) : std::nullopt;
  if (!index) internal::fail(R"(A device is "cpu", "cuda" or "cuda:N", but got "{}".)", name);
  index_ = *index;
}

std::string to_string(const Device& device) {
  return device.kind() == DeviceKind::cpu ? "cpu" : internal::text("cuda:{}", device.index());
}

}  // namespace cornu
