#include <cornu/layers/internal/classes.h>

namespace cornu::internal {

void register_core_layers() {}

}  // namespace cornu::internal
