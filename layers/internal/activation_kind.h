#pragma once

#include <optional>

#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/layers/activation_function.h>

namespace cornu::internal {

/// What fused kernels call this activation, if they know it.
std::optional<ActivationKind> kind_of(const ActivationFunction& activation);

}  // namespace cornu::internal
