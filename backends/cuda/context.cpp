#include <cornu/backends/cuda/context.h>

namespace cornu::internal::cuda {
namespace {

/// It does not wait for the default stream, which the program may use for work of its own.
Stream make_stream(int device) {
  check(cudaSetDevice(device), "cudaSetDevice");
  Stream stream;
  check(cudaStreamCreateWithFlags(Into(stream), cudaStreamNonBlocking),
        "cudaStreamCreateWithFlags");
  return stream;
}

}  // namespace

Context::Context(int device, const HostServices& services)
    : device_(device),
      services_(services),
      stream_(make_stream(device)),
      pool_(device, stream()),
      staging_(stream()) {}

std::unique_lock<std::mutex> Context::enter() {
  std::unique_lock lock(mutex_);
  check(cudaSetDevice(device_), "cudaSetDevice");
  return lock;
}

void Context::download(const void* device, void* host, std::size_t bytes) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(host, device, bytes, cudaMemcpyDeviceToHost, stream()), "cudaMemcpyAsync");
  synchronize();
}

void Context::copy_bytes(const void* from, void* to, std::size_t bytes) {
  if (bytes == 0) return;
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream()), "cudaMemcpyAsync");
}

void Context::zero(void* device, std::size_t bytes) {
  if (bytes == 0) return;
  check(cudaMemsetAsync(device, 0, bytes, stream()), "cudaMemsetAsync");
}

void Context::synchronize() { check(cudaStreamSynchronize(stream()), "cudaStreamSynchronize"); }

}  // namespace cornu::internal::cuda
