#pragma once

#include <cornu/tests/backends/cpu/arrays.h>

namespace cornu::test {

Backend& cuda_backend();

/// Skips where there is no cuda device, unless a plug-in was named.
class CudaTest : public ::testing::Test {
 protected:
  void SetUp() override;
};

/// A copy on the device of all of an array's memory, seen in the same way.
struct Mirror : View {
  /// With `known_on_host`, the view has a `host` copy.
  explicit Mirror(const Array& array, bool known_on_host = false);

  /// What the device holds now.
  Array fetch() const;

  Array original;
  std::shared_ptr<void> memory;
};

using Views = std::vector<View>;
using Call = std::function<void(Backend&, const Views&)>;

struct Tolerance {
  double relative = 0, absolute = 0;
};
/// `count` times the precision of `dtype`, of a value or else of `scale`. None for integers.
Tolerance roundings(double count, DType dtype, double scale = 0);

/// Makes the call on the CPU and on the device, each with a copy of the arrays, and compares all
/// of their memory: so also what lies between and beyond a view's elements.
::testing::AssertionResult matches_cpu(const std::vector<Array>& arrays, const Call& call,
                                       Tolerance tolerance = {});

}  // namespace cornu::test
