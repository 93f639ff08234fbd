#pragma once

#include <cstdint>
#include <string>

#include <cornu/framework/integer_list.h>
#include <cornu/layers/activation_function.h>
#include <cornu/layers/layer.h>

namespace cornu {

/// The options of Conv1D, Conv2D and Conv3D.
struct ConvOptions {
  IntegerList strides = 1;
  /// "valid", "same" or, in Conv1D, "causal".
  std::string padding = "valid";
  std::string data_format = "channels_last";
  /// Above 1 only where all `strides` are 1.
  IntegerList dilation_rate = 1;
  /// Into how many parts the channels and the filters are cut. Each part is convolved by itself.
  std::int64_t groups = 1;
  ActivationFunction activation = {};
  bool use_bias = true;
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer bias_initializer = "zeros";
  AnyRegularizer kernel_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  AnyRegularizer activity_regularizer = {};
  AnyConstraint kernel_constraint = {};
  AnyConstraint bias_constraint = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The options of the transposed convolutions.
struct ConvTransposeOptions {
  IntegerList strides = 1;
  /// "valid" or "same".
  std::string padding = "valid";
  /// Cells to add at the end of each spatial axis, fewer than its stride.
  IntegerList output_padding = {};
  std::string data_format = "channels_last";
  IntegerList dilation_rate = 1;
  ActivationFunction activation = {};
  bool use_bias = true;
  AnyInitializer kernel_initializer = "glorot_uniform";
  AnyInitializer bias_initializer = "zeros";
  AnyRegularizer kernel_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  AnyRegularizer activity_regularizer = {};
  AnyConstraint kernel_constraint = {};
  AnyConstraint bias_constraint = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The options of DepthwiseConv1D and DepthwiseConv2D.
struct DepthwiseConvOptions {
  IntegerList strides = 1;
  std::string padding = "valid";
  /// How many output channels each input channel gives.
  std::int64_t depth_multiplier = 1;
  std::string data_format = "channels_last";
  IntegerList dilation_rate = 1;
  ActivationFunction activation = {};
  bool use_bias = true;
  AnyInitializer depthwise_initializer = "glorot_uniform";
  AnyInitializer bias_initializer = "zeros";
  AnyRegularizer depthwise_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  AnyRegularizer activity_regularizer = {};
  AnyConstraint depthwise_constraint = {};
  AnyConstraint bias_constraint = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

/// The options of SeparableConv1D and SeparableConv2D.
struct SeparableConvOptions {
  IntegerList strides = 1;
  std::string padding = "valid";
  std::string data_format = "channels_last";
  IntegerList dilation_rate = 1;
  std::int64_t depth_multiplier = 1;
  ActivationFunction activation = {};
  bool use_bias = true;
  AnyInitializer depthwise_initializer = "glorot_uniform";
  AnyInitializer pointwise_initializer = "glorot_uniform";
  AnyInitializer bias_initializer = "zeros";
  AnyRegularizer depthwise_regularizer = {};
  AnyRegularizer pointwise_regularizer = {};
  AnyRegularizer bias_regularizer = {};
  AnyRegularizer activity_regularizer = {};
  AnyConstraint depthwise_constraint = {};
  AnyConstraint pointwise_constraint = {};
  AnyConstraint bias_constraint = {};
  std::string name = {};
  bool trainable = true;
  DTypePolicy dtype = {};
};

}  // namespace cornu
