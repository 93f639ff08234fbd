#include <cornu/layers/internal/classes.h>

#include <cornu/layers/pooling/pooling.h>

namespace cornu::internal {

void register_pooling_layers() {
  register_class<MaxPooling1D>({"MaxPooling1D", "MaxPool1D"});
  register_class<MaxPooling2D>({"MaxPooling2D", "MaxPool2D"});
  register_class<MaxPooling3D>({"MaxPooling3D", "MaxPool3D"});
  register_class<AveragePooling1D>({"AveragePooling1D", "AvgPool1D"});
  register_class<AveragePooling2D>({"AveragePooling2D", "AvgPool2D"});
  register_class<AveragePooling3D>({"AveragePooling3D", "AvgPool3D"});
  register_class<GlobalMaxPooling1D>({"GlobalMaxPooling1D", "GlobalMaxPool1D"});
  register_class<GlobalMaxPooling2D>({"GlobalMaxPooling2D", "GlobalMaxPool2D"});
  register_class<GlobalMaxPooling3D>({"GlobalMaxPooling3D", "GlobalMaxPool3D"});
  register_class<GlobalAveragePooling1D>({"GlobalAveragePooling1D", "GlobalAvgPool1D"});
  register_class<GlobalAveragePooling2D>({"GlobalAveragePooling2D", "GlobalAvgPool2D"});
  register_class<GlobalAveragePooling3D>({"GlobalAveragePooling3D", "GlobalAvgPool3D"});
  register_class<AdaptiveMaxPooling1D>({"AdaptiveMaxPooling1D"});
  register_class<AdaptiveMaxPooling2D>({"AdaptiveMaxPooling2D"});
  register_class<AdaptiveMaxPooling3D>({"AdaptiveMaxPooling3D"});
  register_class<AdaptiveAveragePooling1D>({"AdaptiveAveragePooling1D"});
  register_class<AdaptiveAveragePooling2D>({"AdaptiveAveragePooling2D"});
  register_class<AdaptiveAveragePooling3D>({"AdaptiveAveragePooling3D"});
}

}  // namespace cornu::internal
