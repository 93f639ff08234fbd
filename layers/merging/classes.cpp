#include <cornu/layers/internal/classes.h>

#include <cornu/layers/merging/dot.h>
#include <cornu/layers/merging/merge.h>

namespace cornu::internal {

void register_merging_layers() {
  register_class<Add>();
  register_class<Average>();
  register_class<Concatenate>();
  register_class<Dot>();
  register_class<Maximum>();
  register_class<Minimum>();
  register_class<Multiply>();
  register_class<Subtract>();
}

}  // namespace cornu::internal
