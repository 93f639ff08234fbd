#include <cornu/backends/cuda/staging.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include <cornu/backends/cuda/status.h>

namespace cornu::internal::cuda {
namespace {

constexpr std::size_t kSlotBytes = std::size_t{4} << 20;
constexpr std::size_t kMostSlots = 32;
constexpr std::size_t kAlignment = 64;

bool has_happened(cudaEvent_t event) {
  const cudaError_t status = cudaEventQuery(event);
  if (status == cudaErrorNotReady) {
    static_cast<void>(cudaGetLastError());
    return false;
  }
  check(status, "cudaEventQuery");
  return true;
}

}  // namespace

void Staging::upload(const void* host, void* device, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    if (room_ == 0) move_to_an_empty_slot();
    const std::size_t piece = std::min(bytes - done, room_);
    void* pinned = static_cast<std::byte*>(ring_.back().memory.get()) + (kSlotBytes - room_);
    std::memcpy(pinned, static_cast<const std::byte*>(host) + done, piece);
    check(cudaMemcpyAsync(static_cast<std::byte*>(device) + done, pinned, piece,
                          cudaMemcpyHostToDevice, stream_),
          "cudaMemcpyAsync");
    room_ = (room_ - piece) / kAlignment * kAlignment;
    done += piece;
  }
}

void Staging::move_to_an_empty_slot() {
  if (!ring_.empty()) {
    check(cudaEventRecord(ring_.back().emptied.get(), stream_), "cudaEventRecord");
  }
  bool reuse = !ring_.empty() && has_happened(ring_.front().emptied.get());
  if (!reuse && ring_.size() == kMostSlots) {
    check(cudaEventSynchronize(ring_.front().emptied.get()), "cudaEventSynchronize");
    reuse = true;
  }
  if (reuse) {
    std::rotate(ring_.begin(), ring_.begin() + 1, ring_.end());
  } else {
    Slot slot;
    check(cudaMallocHost(Into(slot.memory), kSlotBytes), "cudaMallocHost");
    check(cudaEventCreateWithFlags(Into(slot.emptied), cudaEventDisableTiming),
          "cudaEventCreateWithFlags");
    ring_.push_back(std::move(slot));
  }
  room_ = kSlotBytes;
}

}  // namespace cornu::internal::cuda
