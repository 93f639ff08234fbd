#pragma once

#include <cornu/models/metrics/reduction.h>

namespace cornu::metrics {

/// The mean of losses::Hinge.
class Hinge : public Implements<Hinge, detail::MeanOfLoss> {
 public:
  explicit Hinge(const MetricOptions& options = {}) : Implements(options, "hinge") {}
};

/// The mean of losses::SquaredHinge.
class SquaredHinge : public Implements<SquaredHinge, detail::MeanOfLoss> {
 public:
  explicit SquaredHinge(const MetricOptions& options = {}) : Implements(options, "squared_hinge") {}
};

/// The mean of losses::CategoricalHinge.
class CategoricalHinge : public Implements<CategoricalHinge, detail::MeanOfLoss> {
 public:
  explicit CategoricalHinge(const MetricOptions& options = {})
      : Implements(options, "categorical_hinge") {}
};

}  // namespace cornu::metrics
