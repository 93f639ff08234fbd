#pragma once

#include <cuda_runtime_api.h>

namespace cornu::internal::cuda {

/// Throws OutOfMemoryError or DeviceError, naming `call`, unless `status` is success.
void check(cudaError_t status, const char* call);

}  // namespace cornu::internal::cuda
