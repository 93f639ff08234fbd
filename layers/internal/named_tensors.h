#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/tensors.h>

namespace cornu::internal {

/// `given`, put in the order of `names`. Tensors with no names stay as they are, and so does one
/// tensor for one name. A missing or unknown name is an error, which calls them `role`: "inputs".
Tensors in_order(const Tensors& given, const std::vector<std::string>& names,
                 std::string_view role);

/// `names`, with a number after each that would repeat an earlier one.
std::vector<std::string> made_distinct(std::vector<std::string> names);

}  // namespace cornu::internal
