#pragma once

#include <cuda_runtime_api.h>

#include <memory>
#include <type_traits>

namespace cornu::internal::cuda {

template <auto kDestroy>
struct Destroy {
  /// A destructor has no way to report a failure, and a broken device fails its next call too.
  template <class Handle>
  void operator()(Handle handle) const noexcept {
    static_cast<void>(kDestroy(handle));
  }
};

/// Owns a C handle. None may belong to a static object: CUDA can be gone when that is destroyed.
template <class Handle, auto kDestroy>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroy<kDestroy>>;

/// Lets a C function fill an owner: `check(cudnnCreate(Into(handle)), "cudnnCreate")`.
template <class Owner>
class Into {
 public:
  explicit Into(Owner& owner) : owner_(owner) {}
  Into(const Into&) = delete;
  Into& operator=(const Into&) = delete;
  ~Into() { owner_.reset(handle_); }

  operator typename Owner::pointer *() { return &handle_; }

 private:
  Owner& owner_;
  typename Owner::pointer handle_ = nullptr;
};

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphExec = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
using DeviceMemory = Owned<void*, cudaFree>;
using PinnedMemory = Owned<void*, cudaFreeHost>;

}  // namespace cornu::internal::cuda
