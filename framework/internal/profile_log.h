#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <cornu/framework/internal/profiling.h>

namespace cornu::internal {

/// What one Profiler has gathered. Its size is bounded, however long it runs. Times are in
/// nanoseconds since it was opened.
class ProfileLog {
 public:
  /// Layers past so many count as the layer around them.
  static constexpr std::size_t kMostSites = 1 << 16;

  explicit ProfileLog(std::size_t max_events);

  static std::uint32_t site_of(Profile::Part part) { return static_cast<std::uint32_t>(part); }
  /// That of the layer `name` when it is called from `caller`.
  std::uint32_t site_of(std::string_view name, std::uint32_t caller);

  struct Call {
    ProfileOrigin origin;
    std::string_view op;
    bool backward = false;
    std::int64_t start = 0;
    std::int64_t in_children = 0;
  };
  void add(const Call& call, std::int64_t end, int thread);

  Profile finish(std::int64_t end) &&;

 private:
  struct Site {
    Profile::Part part;
    std::string layer = {};
    std::map<std::string, std::uint32_t, std::less<>> sublayers = {};
    std::vector<std::size_t> rows = {};
  };
  struct Total {
    std::int64_t first_start;
    std::int64_t time = 0;
  };

  std::size_t row_of(const Call& call);

  std::size_t max_events_;
  std::vector<Site> sites_;
  std::vector<Total> totals_;  // Of each row.
  Profile profile_;
};

}  // namespace cornu::internal
