#pragma once

namespace cornu::internal {

/// Registers cornu's own classes. The registry calls it once; the umbrella defines it.
void register_builtin_classes();

}  // namespace cornu::internal
