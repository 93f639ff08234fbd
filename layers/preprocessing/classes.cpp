#include <cornu/layers/internal/classes.h>

#include <cornu/layers/preprocessing/categories.h>
#include <cornu/layers/preprocessing/lookup.h>
#include <cornu/layers/preprocessing/normalization.h>
#include <cornu/layers/preprocessing/text_vectorization.h>

namespace cornu::internal {

void register_preprocessing_layers() {
  register_class<CategoryEncoding>();
  register_class<Discretization>();
  register_class<IntegerLookup>();
  register_class<Normalization>();
  register_class<StringLookup>();
  register_class<TextVectorization>();
}

}  // namespace cornu::internal
