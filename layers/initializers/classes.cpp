#include <cornu/layers/internal/classes.h>

namespace cornu::internal {

void register_initializers() {}

}  // namespace cornu::internal
