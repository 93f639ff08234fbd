#pragma once

#include <cornu/framework/config.h>
#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// A number for a scalar, or else Keras's "__numpy__" form.
Config tensor_to_config(const Tensor& tensor);
/// Reads a number, nested lists of numbers, or Keras's "__numpy__" or "__tensor__" form.
Tensor tensor_from_config(const Config& config);
/// Reads one of those two forms in the dtype that it names, or the next that cornu has.
Tensor array_from_config(const Config& config);

}  // namespace cornu::internal
