#pragma once

#include <cornu/framework/internal/normalizations.h>

namespace cornu::internal::cpu {

/// Takes every call.
Normalizations& normalizations();

}  // namespace cornu::internal::cpu
