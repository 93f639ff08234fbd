#include <cornu/backends/cuda/devices.h>

#include <cornu/backends/cuda/dnn.h>
#include <cornu/backends/cuda/gemm.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal::cuda {
namespace {

constexpr int kCudaMajor = CUDART_VERSION / 1000;

std::string cuda_version(std::size_t number) {
  return text("{}.{}", number / 1000, number % 1000 / 10);
}

std::string cudnn_version() {
  const std::size_t number = cudnnGetVersion();
  return text("{}.{}.{}", number / 10000, number % 10000 / 100, number % 100);
}

/// The newest CUDA that the driver supports, or 0 if there is no driver.
int driver_version() {
  int version = 0;
  check(cudaDriverGetVersion(&version), "cudaDriverGetVersion");
  return version;
}

cudaDeviceProp properties_of(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "cudaGetDeviceProperties");
  return properties;
}

void require_driver() {
  const int version = driver_version();
  if (version == 0) throw DeviceError("no NVIDIA driver is installed");
  if (version / 1000 < kCudaMajor) {
    fail<DeviceError>("the NVIDIA driver supports CUDA {}, but cornu needs {}; update the driver",
                      cuda_version(version), kCudaMajor);
  }
}

void require_cudnn() {
  if (cudnnGetVersion() / 10000 != CUDNN_MAJOR) {
    fail<DeviceError>("cuDNN {} was found, but cornu needs cuDNN {}", cudnn_version(), CUDNN_MAJOR);
  }
  if (const std::size_t cuda = cudnnGetCudartVersion(); cuda / 1000 != kCudaMajor) {
    fail<DeviceError>("cuDNN {} was built for CUDA {}; install its build for CUDA {}",
                      cudnn_version(), cuda_version(cuda), kCudaMajor);
  }
}

}  // namespace

int device_count() {
  require_driver();
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice || (status == cudaSuccess && count == 0)) {
    static_cast<void>(cudaGetLastError());
    throw DeviceError("the NVIDIA driver finds no GPU, or CUDA_VISIBLE_DEVICES hides them all");
  }
  check(status, "cudaGetDeviceCount");
  require_cudnn();
  require_usable(0);  // CUDA puts the fastest first.
  return count;
}

void require_usable(int device) {
  const cudaDeviceProp gpu = properties_of(device);
  if (gpu.major * 10 + gpu.minor < 75) {
    fail<DeviceError>("cuda:{}, {}, has compute capability {}.{}, but cornu needs 7.5 or later",
                      device, std::string_view(gpu.name), gpu.major, gpu.minor);
  }
}

std::string describe(int device) {
  const cudaDeviceProp gpu = properties_of(device);
  int runtime = 0;
  check(cudaRuntimeGetVersion(&runtime), "cudaRuntimeGetVersion");
  return text(
      "{}, {:.1f} GiB, compute capability {}.{}, driver for CUDA {}, runtime {}, cuBLAS {}, "
      "cuDNN {}",
      std::string_view(gpu.name), static_cast<double>(gpu.totalGlobalMem) / (1 << 30), gpu.major,
      gpu.minor, cuda_version(driver_version()), cuda_version(runtime), cublas_version(),
      cudnn_version());
}

}  // namespace cornu::internal::cuda
