// In place of cornu/cornu.cpp: the CPU alone, and no layers or models.

#include <cornu/backends/cpu/backend.h>
#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/builtins.h>

namespace cornu::internal {

Backend& backend_for(const Device&) {
  static Backend* const backend = make_cpu_backend().release();
  return *backend;
}

Device best_device() { return {}; }

void register_builtin_classes() {}

}  // namespace cornu::internal
