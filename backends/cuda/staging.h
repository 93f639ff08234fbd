#pragma once

#include <cstddef>
#include <vector>

#include <cornu/backends/cuda/handles.h>

namespace cornu::internal::cuda {

/// A ring of pinned host buffers that uploads pass through, so that the host need not wait for
/// the device. It grows while the device lags, and waits only once it has reached its bound.
class Staging {
 public:
  explicit Staging(cudaStream_t stream) : stream_(stream) {}

  /// `host` may be changed or freed as soon as this returns.
  void upload(const void* host, void* device, std::size_t bytes);

 private:
  struct Slot {
    PinnedMemory memory;
    Event emptied;  ///< Recorded after the last copy out of the slot.
  };

  void move_to_an_empty_slot();

  cudaStream_t stream_;
  std::vector<Slot> ring_;  ///< The oldest is first, and the last is being filled.
  std::size_t room_ = 0;    ///< The bytes left in the last.
};

}  // namespace cornu::internal::cuda
