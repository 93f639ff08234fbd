#include <cornu/layers/internal/classes.h>

#include <cornu/layers/reshaping/reshape.h>
#include <cornu/layers/reshaping/spatial.h>

namespace cornu::internal {

void register_reshaping_layers() {
  register_class<Cropping1D>({"Cropping1D"});
  register_class<Cropping2D>({"Cropping2D"});
  register_class<Cropping3D>({"Cropping3D"});
  register_class<Identity>();
  register_class<Permute>();
  register_class<Reshape>();
  register_class<UpSampling1D>({"UpSampling1D"});
  register_class<UpSampling2D>({"UpSampling2D"});
  register_class<UpSampling3D>({"UpSampling3D"});
  register_class<ZeroPadding1D>({"ZeroPadding1D"});
  register_class<ZeroPadding2D>({"ZeroPadding2D"});
  register_class<ZeroPadding3D>({"ZeroPadding3D"});
}

}  // namespace cornu::internal
