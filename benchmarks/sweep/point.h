#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cornu::sweep {

/// One layer at one size. Its input has as many features as it has units, up to 128.
struct Point {
  std::string cell;
  std::string mode;  ///< "inference" or "training"
  std::int64_t threads = 1, units = 1, batch = 1, steps = 1;

  bool trains() const { return mode == "training"; }
  std::int64_t features() const;
  /// Of the matrix products of one call.
  double flops() const;
  friend bool operator==(const Point&, const Point&) = default;
};

struct Timing {
  Point point;
  std::string path;  ///< What the rule chose.
  double seconds = 0;
  std::optional<double> onednn_seconds = {};  ///< Empty where oneDNN declines.

  double gflops() const { return point.flops() / seconds * 1e-9; }
  /// Above 1 where the rule's choice is the faster.
  double lead() const { return onednn_seconds.value_or(seconds) / seconds; }
};

/// The least times of the two paths, which take `rounds` turns each, in `seconds` at least.
Timing measure(const Point& point, double seconds, int rounds);

/// A point that does far less a second than its neighbours along one axis.
struct Cliff {
  std::size_t index;  ///< Among the timings.
  std::string axis;
  double share;  ///< Of the slower neighbour's rate.
};

std::vector<Cliff> find_cliffs(const std::vector<Timing>& timings);

}  // namespace cornu::sweep
