// The umbrella: the one place that knows every room.

#include <cornu/backends/cpu/backend.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/builtins.h>
#include <cornu/framework/internal/message.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/classes.h>
#include <cornu/models/internal/classes.h>
#include <cornu/models/sequential.h>

namespace cornu {

namespace {
constexpr const char* kNoCuda = "this build of cornu has no CUDA backend";
}

Backend& internal::backend_for(const Device& device) {
  if (device.kind() != DeviceKind::cpu) {
    fail<DeviceError>("The device {} is not available: {}. Use \"cpu\".", device, kNoCuda);
  }
  // Never destroyed, as static tensors may be released after it would be.
  static Backend* const cpu = make_cpu_backend().release();
  return *cpu;
}

std::vector<DeviceInfo> list_devices() {
  return {{"cpu", true, internal::host_backend().description()}, {"cuda", false, kNoCuda}};
}

void internal::register_builtin_classes() {
  register_initializers();
  register_class<InputLayer>();
  register_core_layers();
  register_recurrent_layers();
  register_class<Sequential>();
  register_training_classes();
}

}  // namespace cornu
