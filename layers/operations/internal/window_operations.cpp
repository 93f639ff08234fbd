// The convolutions and the pooling of keras.ops.nn.

#include <cornu/framework/ops/convolution.h>
#include <cornu/framework/ops/pooling.h>
#include <cornu/layers/operations/internal/operation_table.h>

namespace cornu::internal {

namespace {

using Call = const OperationCall&;

IntegerList extents(Call c, std::string_view name, const IntegerList& fallback = {}) {
  return c.has(name) ? IntegerList::from_config(c.value(name)) : fallback;
}

std::string format(Call c) { return c.word("data_format", "channels_last"); }

ConvOpOptions conv_options(Call c) {
  return {extents(c, "strides", 1), c.word("padding", "valid"), format(c),
          extents(c, "dilation_rate", 1)};
}

template <auto function>
Tensors convolved(Call c) {
  return function(c.x(), c.tensor(1), conv_options(c));
}

Tensors separable(Call c) {
  return separable_conv(c.x(), c.tensor(1), c.tensor(2), conv_options(c));
}

Tensors transposed(Call c) {
  const ConvOpOptions common = conv_options(c);
  return conv_transpose(c.x(), c.tensor(1),
                        {common.strides, common.padding, extents(c, "output_padding"),
                         common.data_format, common.dilation_rate});
}

template <auto function>
Tensors pooled(Call c) {
  return function(c.x(), extents(c, "pool_size"),
                  {extents(c, "strides"), c.word("padding", "valid"), format(c)});
}

template <auto function>
Tensors adapted(Call c) {
  return function(c.x(), extents(c, "output_size"), format(c));
}

}  // namespace

std::vector<OperationRule> window_operations() {
  constexpr std::string_view kConv = "strides padding data_format dilation_rate",
                             kPool = "pool_size strides padding data_format",
                             kAdaptive = "output_size data_format";
  return {
      {"Conv", kNn, "inputs kernel", kConv, Steps::mixed, convolved<conv>},
      {"DepthwiseConv", kNn, "inputs kernel", kConv, Steps::mixed, convolved<depthwise_conv>},
      {"SeparableConv", kNn, "inputs depthwise_kernel pointwise_kernel", kConv, Steps::mixed,
       separable},
      {"ConvTranspose", kNn, "inputs kernel",
       "strides padding output_padding data_format dilation_rate", Steps::mixed, transposed},
      {"MaxPool", kNn, "inputs", kPool, Steps::mixed, pooled<max_pool>},
      {"AveragePool", kNn, "inputs", kPool, Steps::mixed, pooled<average_pool>},
      {"AdaptiveMaxPool", kNn, "inputs", kAdaptive, Steps::mixed, adapted<adaptive_max_pool>},
      {"AdaptiveAveragePool", kNn, "inputs", kAdaptive, Steps::mixed,
       adapted<adaptive_average_pool>},
  };
}

}  // namespace cornu::internal
