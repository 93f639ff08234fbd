#pragma once

#include <string>

#include <cornu/framework/integer_list.h>
#include <cornu/framework/tensor.h>

namespace cornu {

/// The options of `max_pool` and `average_pool`.
struct PoolOpOptions {
  /// By default `pool_size`.
  IntegerList strides = {};
  /// "valid" or "same". Padding is never the maximum, and does not count in an average.
  std::string padding = "valid";
  std::string data_format = "channels_last";
};

/// The largest value of each window. `x` is laid out as for `conv`, and integers are pooled as
/// float32. NaN wins. Of equal values, the first gets the gradient.
Tensor max_pool(const Tensor& x, const IntegerList& pool_size, const PoolOpOptions& options = {});
/// The mean of each window. `x` is as for `max_pool`.
Tensor average_pool(const Tensor& x, const IntegerList& pool_size,
                    const PoolOpOptions& options = {});

///@{
/// Pools to a given size. Of m results along an axis of n cells, number i covers [floor(i n / m),
/// ceil((i + 1) n / m)).
Tensor adaptive_max_pool(const Tensor& x, const IntegerList& output_size,
                         const std::string& data_format = "channels_last");
Tensor adaptive_average_pool(const Tensor& x, const IntegerList& output_size,
                             const std::string& data_format = "channels_last");
///@}

}  // namespace cornu
