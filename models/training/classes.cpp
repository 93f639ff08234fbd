#include <cornu/models/internal/classes.h>

namespace cornu::internal {

void register_training_classes() {}

}  // namespace cornu::internal
