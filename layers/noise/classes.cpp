#include <cornu/layers/internal/classes.h>

#include <cornu/layers/noise/noise.h>

namespace cornu::internal {

void register_noise_layers() {
  register_class<AlphaDropout>();
  register_class<GaussianDropout>();
  register_class<GaussianNoise>();
  register_class<SpatialDropout1D>();
  register_class<SpatialDropout2D>();
  register_class<SpatialDropout3D>();
}

}  // namespace cornu::internal
