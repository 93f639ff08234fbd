#include <cornu/layers/internal/classes.h>

#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/convolution/conv_lstm.h>

namespace cornu::internal {

void register_convolution_layers() {
  register_class<Conv1D>({"Conv1D", "Convolution1D"});
  register_class<Conv2D>({"Conv2D", "Convolution2D"});
  register_class<Conv3D>({"Conv3D", "Convolution3D"});
  register_class<Conv1DTranspose>({"Conv1DTranspose", "Convolution1DTranspose"});
  register_class<Conv2DTranspose>({"Conv2DTranspose", "Convolution2DTranspose"});
  register_class<Conv3DTranspose>({"Conv3DTranspose", "Convolution3DTranspose"});
  register_class<DepthwiseConv1D>({"DepthwiseConv1D"});
  register_class<DepthwiseConv2D>({"DepthwiseConv2D"});
  register_class<SeparableConv1D>({"SeparableConv1D", "SeparableConvolution1D"});
  register_class<SeparableConv2D>({"SeparableConv2D", "SeparableConvolution2D"});
  register_class<ConvLSTM1D>({"ConvLSTM1D"});
  register_class<ConvLSTM2D>({"ConvLSTM2D"});
  register_class<ConvLSTM3D>({"ConvLSTM3D"});
}

}  // namespace cornu::internal
