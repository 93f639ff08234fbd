#pragma once

#include <memory>
#include <string>

#include <cornu/backends/cuda/context.h>
#include <cornu/framework/internal/distributed/device_group.h>

namespace cornu::internal::cuda {

// DeviceGroups, on NCCL. Its library is opened on first use, so that the plug-in loads without it.

void load_nccl();
std::string new_group_id();
/// The caller has entered `context`. The group enters it by itself.
std::unique_ptr<DeviceGroup> join_group(Context& context, const std::string& id, int rank,
                                        int size);

}  // namespace cornu::internal::cuda
