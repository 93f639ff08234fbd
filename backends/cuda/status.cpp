#include <cornu/backends/cuda/status.h>

#include <cornu/framework/internal/message.h>

namespace cornu::internal::cuda {

void check(cudaError_t status, const char* call) {
  if (status == cudaSuccess) return;
  // The runtime remembers the failure, and would report it again after the next kernel launch.
  static_cast<void>(cudaGetLastError());
  const std::string message =
      text("{} failed: {} ({}).", call, cudaGetErrorString(status), cudaGetErrorName(status));
  if (status == cudaErrorMemoryAllocation) throw OutOfMemoryError(message);
  throw DeviceError(message);
}

}  // namespace cornu::internal::cuda
