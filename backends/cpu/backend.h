#pragma once

#include <memory>

#include <cornu/framework/internal/backend.h>

namespace cornu::internal {

std::unique_ptr<Backend> make_cpu_backend();

}  // namespace cornu::internal
