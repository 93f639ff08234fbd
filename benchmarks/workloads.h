#pragma once

#include <chrono>
#include <functional>
#include <string>
#include <vector>

namespace cornu::bench {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

/// Does the work once, and says how long that took.
using Call = std::function<Clock::duration()>;

struct Workload {
  std::string name;
  /// What is timed.
  std::string description;
  /// Makes the model and the data.
  std::function<Call()> prepare;
  /// For how long calls are repeated.
  Seconds duration{3};
};

/// Those that every peer of peers.py is timed on, with its names and shapes.
std::vector<Workload> usual_workloads();

/// Those that are of interest beside one of the usual ones, or beside each other.
std::vector<Workload> variant_workloads();

/// Those of target_peers.py, on which the targets for a GPU are judged. Small ones prove only that
/// the work runs.
std::vector<Workload> target_workloads(bool small);

}  // namespace cornu::bench
