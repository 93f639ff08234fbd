#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include <cornu/framework/device.h>
#include <cornu/framework/profiler.h>

namespace cornu::internal {

/// The number of the open Profiler, or 0.
extern std::atomic<std::uint32_t> open_profiler;

/// Whether a Profiler is open. Everything else here is for when one is.
inline bool profiling() { return open_profiler.load(std::memory_order_relaxed) != 0; }

/// Who is charged for some work.
struct ProfileOrigin {
  std::uint32_t session = 0;  ///< The rest means nothing to another Profiler.
  std::uint32_t site = 0;     ///< A part, or a layer in its place among others.
  Path path = Path::automatic;
};

/// That of this thread's work.
ProfileOrigin profile_origin();
/// Says which path the layer that this thread is in takes from here on.
void note_profiled_path(Path path);

/// Times the rest of a block, if one of its `open` methods is called:
///
///     ProfileSpan span;
///     if (profiling()) span.open_op("matmul", backend);
///
/// It waits for `backend` at both ends. All that an op does counts as the op, so spans inside one
/// stay shut.
class ProfileSpan {
 public:
  ProfileSpan() = default;
  /// Opens a part, unless it is inside a layer or another part.
  explicit ProfileSpan(Profile::Part part) {
    if (profiling()) open_part(part);
  }
  ProfileSpan(const ProfileSpan&) = delete;
  ProfileSpan& operator=(const ProfileSpan&) = delete;
  ~ProfileSpan() {
    if (is_open_) close();
  }

  void open_layer(std::string_view name, Backend& backend);
  void open_op(std::string_view name, Backend& backend);
  void open_gradient(std::string_view name, const ProfileOrigin& origin, Backend& backend);

 private:
  void open_part(Profile::Part part);
  void open(const ProfileOrigin& origin, std::string_view op, bool backward, Backend* backend);
  static void close() noexcept;

  bool is_open_ = false;
};

}  // namespace cornu::internal
