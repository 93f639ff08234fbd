#pragma once

#include <cornu/models/metrics/reduction.h>

// Each of these is the mean of the loss that has its name.

namespace cornu::metrics {

class Hinge : public Implements<Hinge, MeanOfLoss> {
 public:
  explicit Hinge(const MetricOptions& options = {}) : Implements(options, "hinge") {}
};

class SquaredHinge : public Implements<SquaredHinge, MeanOfLoss> {
 public:
  explicit SquaredHinge(const MetricOptions& options = {}) : Implements(options, "squared_hinge") {}
};

class CategoricalHinge : public Implements<CategoricalHinge, MeanOfLoss> {
 public:
  explicit CategoricalHinge(const MetricOptions& options = {})
      : Implements(options, "categorical_hinge") {}
};

}  // namespace cornu::metrics
