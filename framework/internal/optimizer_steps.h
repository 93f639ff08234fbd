#pragma once

#include <cornu/framework/internal/view.h>

namespace cornu::internal {

// One update of one weight. All views are contiguous, and of one shape and dtype.

/// m = momentum * m - rate * g; w += nesterov ? momentum * m - rate * g : m.
/// `gradient` may be `weight` itself, which is how weights decay.
struct SgdStep {
  View weight, gradient;
  View velocity;  ///< Absent without momentum: w -= rate * g.
  double learning_rate = 0, momentum = 0;
  bool nesterov = false;
};

/// v = rho * v + (1 - rho) * g^2; a = rho * a + (1 - rho) * g;
/// d = rate * g / sqrt(v - a^2 + epsilon); m = momentum * m + d; w -= m.
struct RmspropStep {
  View weight, gradient, mean_square;
  View velocity;       ///< m. Absent without momentum: w -= d.
  View mean_gradient;  ///< a. Absent, and taken as 0, unless centered.
  double learning_rate = 0, rho = 0, momentum = 0, epsilon = 0;
};

/// m += (g - m) * (1 - beta_1); v += (g^2 - v) * (1 - beta_2);
/// w -= step_size * m / (sqrt(v) + epsilon).
struct AdamStep {
  View weight, gradient, mean, mean_square;
  View max_mean_square;  ///< With amsgrad: the largest v so far, which stands in for v.
  double step_size = 0;  ///< The learning rate, with the bias correction.
  double beta_1 = 0, beta_2 = 0, epsilon = 0;
};

}  // namespace cornu::internal
