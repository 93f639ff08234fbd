#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

namespace cornu::standin {

// A stand-in for the CUDA runtime, cuBLAS and cuDNN that computes on the host. It follows their
// documentation at its strictest: work waits until somebody waits for it, new memory holds NaN, the
// host cannot touch device memory, and whatever the documentation forbids or leaves open is
// refused.

/// Queues a kernel. Device memory can be touched while it runs.
cudaError_t enqueue_kernel(cudaStream_t stream, std::function<void()> kernel);

struct Counters {
  /// Waits for all of a stream or a device, the hidden ones of cudaFree and of copies included.
  std::int64_t synchronizations = 0;
  /// Waits for an event that had not yet happened.
  std::int64_t event_waits = 0;
  std::int64_t device_allocations = 0, pinned_allocations = 0;
  std::int64_t bytes_to_device = 0, bytes_to_host = 0;
  std::int64_t kernel_launches = 0, graph_launches = 0, graph_instantiations = 0;
  std::int64_t cublas_calls = 0;
  /// cudnnRNNForward calls that ran, by cudnnRNNAlgo_t.
  std::array<std::int64_t, 4> rnn_forward_calls = {};
  std::int64_t convolution_calls = 0, convolution_rankings = 0, pooling_calls = 0;
  std::int64_t dropout_calls = 0, dropout_seedings = 0;
  /// Calls that allowed float32 to be rounded to TF32.
  std::int64_t tf32_calls = 0;
  /// Descriptors that the real cuDNN was given too. If it answers otherwise, that is a violation.
  std::int64_t descriptors_checked = 0;
};

Counters counters();
void reset_counters();

/// The forbidden calls since this was last asked. Each also failed, or made the next wait fail.
std::vector<std::string> take_violations();

/// For all devices together. 0 restores the default.
void set_memory_limit(std::size_t bytes);
/// The most units that the persistent algorithms take, as on a small GPU. 0 restores the default.
void set_persistent_limit(int units);

}  // namespace cornu::standin
