#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

namespace cornu::internal {

/// What the copies of a SeedGenerator share.
struct RandomStream {
  std::atomic<std::uint64_t> seed = 0;
  std::atomic<std::uint64_t> step = 0;
  /// Whether the user gave it its seed.
  bool chosen = false;
};

RandomStream& global_random_stream();

/// While it is the innermost on its thread, it hears of the SeedGenerators in use there.
class StreamWatcher {
 public:
  StreamWatcher();
  StreamWatcher(const StreamWatcher&) = delete;
  StreamWatcher& operator=(const StreamWatcher&) = delete;
  virtual ~StreamWatcher();

  /// Returns true if it has set the stream, which then takes no seed from the global one.
  virtual bool making(const std::shared_ptr<RandomStream>& stream) = 0;
  /// Comes before each draw.
  virtual void drawing(const std::shared_ptr<RandomStream>& stream) = 0;

 private:
  StreamWatcher* outer_;
};

}  // namespace cornu::internal
