#pragma once

#include <cornu/tests/backends/cpu/recurrent/problem.h>

namespace cornu::test {

/// The outputs and final states by Keras's equations, one number at a time, in double.
Arrays reference_outputs(const Problem& problem);

/// By central differences, the slope along `direction` in `source` of the sum of the reference's
/// outputs times their gradients.
double reference_slope(const Problem& problem, const std::string& source, const Array& direction);

}  // namespace cornu::test
