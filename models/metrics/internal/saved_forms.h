#pragma once

#include <cornu/models/losses/loss.h>
#include <cornu/models/metrics/metric.h>

// One loss or metric, in the forms that a compile config has for it.

namespace cornu::internal {

/// The name by which it was asked for, if Keras 3 knows that name; or else the object.
Config name_or_object(const AnyLoss& loss);
Config name_or_object(const AnyMetric& metric);

/// Reads a name, an object, a function, or a wrapper around a function. `Base` is Loss or Metric.
template <class Base>
Handle<Base> read_object(const Config& entry);

}  // namespace cornu::internal
