#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>
#include <type_traits>
#include <typeindex>

#include <cornu/backends/cuda/handles.h>
#include <cornu/backends/cuda/pool.h>
#include <cornu/backends/cuda/staging.h>
#include <cornu/backends/cuda/status.h>
#include <cornu/framework/internal/plugin.h>

// Declared here so that kernels need not parse the libraries' headers.
struct cublasContext;
struct cudnnContext;

namespace cornu::internal::cuda {

/// What calls on one device share. Whatever queues work needs the lock that `enter` gives, which
/// the backend takes around each of its methods.
class Context {
 public:
  Context(int device, const HostServices& services);

  /// Locks the context, and makes its device the thread's current one.
  [[nodiscard]] std::unique_lock<std::mutex> enter();

  int device() const { return device_; }
  cudaStream_t stream() const { return stream_.get(); }
  Pool& pool() { return pool_; }
  const Pool& pool() const { return pool_; }
  /// The one switch for cuBLAS and cuDNN. It may change between calls.
  bool tf32_allowed() const { return services_.tf32_allowed(); }
  void log(LogLevel level, std::string_view message) const { services_.log(level, message); }

  /// The handles are bound to the stream. The first call makes one, which a capture forbids.
  cublasContext* cublas();
  cudnnContext* cudnn();

  /// This device's one `State`, such as a cache. It is made on first use, from the context if it
  /// takes one.
  template <class State>
  State& state() {
    std::shared_ptr<void>& held = states_[typeid(State)];
    if (!held) {
      if constexpr (std::is_constructible_v<State, Context&>) {
        held = std::make_shared<State>(*this);
      } else {
        held = std::make_shared<State>();
      }
    }
    return *static_cast<State*>(held.get());
  }

  Buffer buffer(std::size_t bytes) { return {pool_, bytes}; }
  /// `host` may be changed or freed as soon as this returns. Not during a capture.
  void upload(const void* host, void* device, std::size_t bytes) {
    staging_.upload(host, device, bytes);
  }
  /// Waits for the values.
  void download(const void* device, void* host, std::size_t bytes);
  /// From device memory to device memory.
  void copy_bytes(const void* from, void* to, std::size_t bytes);
  void zero(void* device, std::size_t bytes);
  void synchronize();

 private:
  int device_;
  const HostServices& services_;
  std::mutex mutex_;
  Stream stream_;
  Pool pool_;
  Staging staging_;
  std::map<std::type_index, std::shared_ptr<void>> states_;
};

}  // namespace cornu::internal::cuda
