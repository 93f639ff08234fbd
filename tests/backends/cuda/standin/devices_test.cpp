#include <cudnn.h>
#include <dlfcn.h>

#include <optional>

#include <cornu/backends/plugin/loader.h>
#include <cornu/tests/backends/cuda/support/mirror.h>
#include <cornu/tests/support/checks.h>

namespace {

/// What the machine is made to report, in place of the stand-in's answers.
struct Pretence {
  std::optional<int> driver{}, devices{}, cudnn{}, cuda_of_cudnn{}, capability{};
} pretence;

template <class Function>
Function* original(Function& /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

// A program's symbols come before its libraries', so the plug-in calls these.

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  const cudaError_t status = original(cudaDriverGetVersion, __func__)(driverVersion);
  *driverVersion = pretence.driver.value_or(*driverVersion);
  return status;
}
cudaError_t cudaGetDeviceCount(int* count) {
  return pretence.devices == 0 ? cudaErrorNoDevice : original(cudaGetDeviceCount, __func__)(count);
}
cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  const cudaError_t status = original(cudaGetDeviceProperties, __func__)(prop, device);
  prop->major = pretence.capability.value_or(prop->major);
  return status;
}
size_t cudnnGetVersion() {
  return pretence.cudnn ? *pretence.cudnn : original(cudnnGetVersion, __func__)();
}
size_t cudnnGetCudartVersion() {
  return pretence.cuda_of_cudnn ? *pretence.cuda_of_cudnn
                                : original(cudnnGetCudartVersion, __func__)();
}

namespace cornu::test {
namespace {

using CudaDevices = CudaTest;

TEST_F(CudaDevices, EachReasonForHavingNoneIsNamed) {
  const internal::Plugin& plugin = internal::load_plugin(internal::default_search(""));
  const std::pair<Pretence, const char*> cases[] = {
      {{.driver = 0}, "no NVIDIA driver"},
      {{.driver = 12040}, "supports CUDA 12.4, but cornu needs 13"},
      {{.devices = 0}, "finds no GPU"},
      {{.cudnn = 100201}, "cuDNN 10.2.1 was found, but cornu needs cuDNN 9"},
      {{.cuda_of_cudnn = 12090}, "was built for CUDA 12.9"},
      {{.capability = 6}, "needs 7.5 or later"}};
  for (const auto& [machine, reason] : cases) {
    pretence = machine;
    EXPECT_TRUE(throws<DeviceError>(plugin.device_count, {reason}));
  }
  pretence = {};
  EXPECT_EQ(plugin.device_count(), 2);
}

TEST_F(CudaDevices, TheDescriptionNamesTheDeviceAndItsLibraries) {
  EXPECT_TRUE(mentions(cuda_backend().description(),
                       {"host stand-in", "GiB", "compute capability", "driver for CUDA 13.",
                        "runtime 13.", "cuBLAS 13.", "cuDNN 9."}));
}

}  // namespace
}  // namespace cornu::test
