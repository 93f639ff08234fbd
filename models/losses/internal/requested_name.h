#pragma once

#include <string>

namespace cornu::internal {

/// The name by which a loss or a metric was asked for, such as "mse". Empty for one made as an
/// object.
struct RequestedName {
  template <class Objective>
  static const std::string& of(const Objective& objective) {
    return objective.requested_name_;
  }
};

}  // namespace cornu::internal
