#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "workloads.h"

namespace cornu::bench {

/// Each name ends in its unit.
using Figures = std::vector<std::pair<std::string, double>>;

/// A measurement that is more than the time of a call.
struct Study {
  std::string name;
  std::string description;
  /// Takes about as long as it is given.
  Figures (*run)(Seconds duration);
};

std::vector<Study> all_studies();

/// The best rates of multiply-adds and of copying that this machine reaches, with no use of cornu.
Figures machine_limits(Seconds duration);

/// How long it takes `count` threads to run `work`, each with its own number.
Clock::duration on_threads(int count, const std::function<void(int)>& work);

}  // namespace cornu::bench
