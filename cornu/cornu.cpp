// The umbrella: the one place that knows every room.

#include <cornu/backends/cpu/backend.h>
#include <cornu/backends/plugin/cuda_devices.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/builtins.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/classes.h>
#include <cornu/models/internal/classes.h>
#include <cornu/models/sequential.h>

namespace cornu {

namespace {

#ifdef CORNU_NO_CUDA_REASON
constexpr const char* kWhyNotBuilt = CORNU_NO_CUDA_REASON;
#else
constexpr const char* kWhyNotBuilt = "";
#endif

// Neither is ever destroyed, as static tensors may be released after they would be.

Backend& cpu() {
  static Backend* const backend = internal::make_cpu_backend().release();
  return *backend;
}

internal::CudaDevices& gpus() {
  static auto* const devices = new internal::CudaDevices(internal::default_search(kWhyNotBuilt));
  return *devices;
}

}  // namespace

Backend& internal::backend_for(const Device& device) {
  return device.kind() == DeviceKind::cpu ? cpu() : gpus().backend(device);
}

Device internal::best_device() { return gpus().offer() ? Device("cuda") : Device(); }

std::vector<DeviceInfo> list_devices() {
  std::vector<DeviceInfo> devices = gpus().list();
  devices.insert(devices.begin(), {"cpu", true, cpu().description()});
  return devices;
}

void internal::register_builtin_classes() {
  register_constraints();
  register_initializers();
  register_regularizers();
  register_class<InputLayer>();
  register_core_layers();
  register_convolution_layers();
  register_pooling_layers();
  register_merging_layers();
  register_noise_layers();
  register_activation_layers();
  register_attention_layers();
  register_image_layers();
  register_normalization_layers();
  register_reshaping_layers();
  register_preprocessing_layers();
  register_recurrent_layers();
  register_class<Model>({"Functional", "Model"});
  register_class<Sequential>();
  register_losses();
  register_metrics();
  register_optimizers();
}

}  // namespace cornu
