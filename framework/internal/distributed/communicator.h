#pragma once

#include <cstddef>
#include <cstdint>

namespace cornu::internal {

// How the library and the MPI plug-in meet. The plug-in needs nothing else of the library's.

/// The processes of one job, and the host memory that they exchange. All of them make the same
/// calls in the same order, one thread at a time. Nothing throws: a failure ends the whole job.
class Communicator {
 public:
  enum class Real : std::uint8_t { float32, float64 };

  virtual ~Communicator() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// The lowest rank among those that share this one's machine.
  virtual int machine() const = 0;

  /// `all` gets the `bytes` of each rank in turn.
  virtual void all_gather(const void* own, std::size_t bytes, void* all) = 0;
  virtual void broadcast(void* data, std::size_t bytes, int root) = 0;
  /// Replaces each value by its sum over the ranks.
  virtual void sum(void* values, std::size_t count, Real type) = 0;
  /// The same, but it returns at once. The values are the communicator's until `finish_sums`.
  virtual void start_sum(void* values, std::size_t count, Real type) = 0;
  /// Moves the started sums on, without waiting.
  virtual void advance_sums() = 0;
  virtual void finish_sums() = 0;

  /// False once the program itself has shut MPI down.
  virtual bool is_open() const = 0;
  /// The last call.
  virtual void close() = 0;
};

/// The plug-in exports one C function of this name and type. The number in the name is raised
/// whenever this file changes. The communicator is never destroyed.
inline constexpr const char* kCommunicatorEntry = "cornu_communicator_1";
using CommunicatorEntry = Communicator* (*)();

/// Loads the plug-in, and joins the job. Throws UnsupportedError. The backends' room defines it.
Communicator& open_communicator();

}  // namespace cornu::internal
