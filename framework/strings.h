#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include <cornu/framework/tensor.h>

// Tensors of strings lie on the CPU. They can be indexed, reshaped, joined, copied, assigned and
// given to the text layers. Any other op refuses them.

namespace cornu {

/// Holds `values`, in row-major order. The shape is by default that of a list.
Tensor string_tensor(std::vector<std::string> values, const OptionalShape& shape = {});
/// A table: `string_tensor({{"a", "b"}, {"c", "d"}})`.
Tensor string_tensor(std::initializer_list<std::initializer_list<const char*>> rows);

/// Every element of a tensor of strings, in row-major order.
std::vector<std::string> to_strings(const Tensor& tensor);

}  // namespace cornu
