#pragma once

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <cornu/framework/path.h>

namespace cornu {

/// Where the time went while a `Profiler` was open.
struct Profile {
  /// What the work belongs to. `other` is for ops outside all the rest.
  enum class Part : std::uint8_t { model, loss, metrics, optimizer, other };

  /// The time of one op in one place. No moment of a thread is counted in two rows, so rows can be
  /// added up in any way.
  struct Row {
    Part part = Part::other;
    /// With the layers around it, as in "classifier/encoder/lstm". Empty outside any layer.
    std::string layer = {};
    /// Empty for the time that the layer or the part spent between its ops and sublayers.
    std::string op = {};
    /// In a recurrent layer, the path that it took.
    std::optional<Path> path = {};
    /// Whether this is the gradient of the op. It counts for the layer that ran the op.
    bool backward = false;
    std::int64_t calls = 0;
    double seconds = 0.0;
  };

  /// One call of a row. That of a layer or a part includes the calls inside it.
  struct Event {
    std::size_t row = 0;
    int thread = 0;      ///< Counted from 0, in the order in which threads finished a first call.
    double start = 0.0;  ///< In seconds since the profiler was opened.
    double seconds = 0.0;
  };

  /// In the order of their first calls.
  std::vector<Row> rows = {};
  /// In the order in which they ended.
  std::vector<Event> events = {};
  /// How many more there were than `max_events`. The rows count these too.
  std::int64_t dropped_events = 0;
  /// How long the profiler was open.
  double seconds = 0.0;
};

/// The options of a `Profiler`.
struct ProfilerOptions {
  /// How many calls to keep for the trace, at 32 bytes each.
  std::size_t max_events = 200'000;
};

/// Times the layers, ops, losses, metrics and optimizers of all threads, from its construction
/// until `stop` or its end. Only one can be open at a time.
class Profiler {
 public:
  explicit Profiler(const ProfilerOptions& options = {});
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Closes it, once. Calls that are still under way are left out.
  Profile stop();

 private:
  std::uint32_t session_;
};

/// "model", "loss", "metrics", "optimizer" or "other".
std::string to_string(Profile::Part part);
/// A table by layer, and one of the costliest ops. It ends with a newline.
std::string to_string(const Profile& profile);
/// Writes the tables of `to_string`.
std::ostream& operator<<(std::ostream& stream, const Profile& profile);
/// The events in the Trace Event Format, which Perfetto opens.
std::string to_trace_json(const Profile& profile);

}  // namespace cornu
