#pragma once

#include <string>

namespace cornu::internal::cuda {

// None of these starts a device.

/// At least 1. Throws a DeviceError that says why there is none.
int device_count();
/// Throws a DeviceError if cornu's kernels cannot run on it.
void require_usable(int device);
/// The hardware and library versions, on one line.
std::string describe(int device);

}  // namespace cornu::internal::cuda
