#pragma once

#include <cstdint>

#include <cornu/backends/cuda/context.h>

namespace cornu::internal::cuda {

// Indices are checked on the host before any kernel sees them. These throw IndexError, and wait
// for the device only if the view has no `host` copy.

void check_indices(Context& context, const View& indices, std::int64_t size, bool from_end);
void check_labels(Context& context, const View& labels, std::int64_t classes);

}  // namespace cornu::internal::cuda
