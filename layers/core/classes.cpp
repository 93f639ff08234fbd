#include <cornu/layers/internal/classes.h>

#include <cornu/layers/core/activation.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/flatten.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/layers/core/masking.h>

namespace cornu::internal {

void register_core_layers() {
  register_class<Activation>();
  register_class<Dense>();
  register_class<Dropout>();
  register_class<Embedding>();
  register_class<Flatten>();
  register_class<Lambda>();
  register_class<Masking>();
  register_class<SiLU>();
}

}  // namespace cornu::internal
