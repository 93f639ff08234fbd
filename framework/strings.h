#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include <cornu/framework/tensor.h>

namespace cornu {

/// Holds `values`, in row-major order. The shape is by default that of a list. A tensor of strings
/// lies on the CPU. It can be indexed, reshaped, joined, copied, assigned and given to the text
/// layers; any other op refuses it.
Tensor string_tensor(std::vector<std::string> values, const OptionalShape& shape = {});
/// A table: `string_tensor({{"a", "b"}, {"c", "d"}})`.
Tensor string_tensor(std::initializer_list<std::initializer_list<const char*>> rows);

/// Every element of a tensor of strings, in row-major order.
std::vector<std::string> to_strings(const Tensor& tensor);

}  // namespace cornu
