#include <cornu/layers/internal/classes.h>

namespace cornu::internal {

void register_recurrent_layers() {}

}  // namespace cornu::internal
