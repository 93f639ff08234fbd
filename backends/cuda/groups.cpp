#include <cornu/backends/cuda/groups.h>

#include <cornu/framework/internal/message.h>

#if __has_include(<nccl.h>)

#include <dlfcn.h>
#include <nccl.h>

#include <cstdlib>

namespace cornu::internal::cuda {
namespace {

/// The functions of the library, which is never closed.
class Nccl {
 public:
  static const Nccl& get() {
    static const Nccl nccl;
    return nccl;
  }

  void check(ncclResult_t status, const char* call) const {
    if (status != ncclSuccess) fail<DeviceError>("{} failed: {}.", call, error_string(status));
  }

  decltype(&ncclGetErrorString) error_string = nullptr;
  decltype(&ncclGetUniqueId) get_unique_id = nullptr;
  decltype(&ncclCommInitRank) init_rank = nullptr;
  decltype(&ncclCommDestroy) destroy = nullptr;
  decltype(&ncclAllReduce) all_reduce = nullptr;

 private:
  Nccl() {
    const char* named = std::getenv("CORNU_NCCL_LIBRARY");
    const char* file = named != nullptr && *named != '\0' ? named : "libnccl.so.2";
    void* library = dlopen(file, RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      fail<DeviceError>("NCCL cannot be loaded ({}). Install it, or name it in CORNU_NCCL_LIBRARY.",
                        dlerror());
    }
    const auto find = [&]<class Function>(Function& function, const char* name) {
      function = reinterpret_cast<Function>(dlsym(library, name));
      if (function == nullptr) fail<DeviceError>("{} is not NCCL: it has no {}.", file, name);
    };
    find(error_string, "ncclGetErrorString");
    find(get_unique_id, "ncclGetUniqueId");
    find(init_rank, "ncclCommInitRank");
    find(destroy, "ncclCommDestroy");
    find(all_reduce, "ncclAllReduce");
  }
};

ncclResult_t destroy_communicator(ncclComm_t handle) { return Nccl::get().destroy(handle); }

Event make_event() {
  Event event;
  check(cudaEventCreateWithFlags(Into(event), cudaEventDisableTiming), "cudaEventCreateWithFlags");
  return event;
}

/// The sums have a stream of their own, so that they run beside the backward pass.
class NcclGroup final : public DeviceGroup {
 public:
  NcclGroup(Context& context, const ncclUniqueId& id, int rank, int size) : context_(context) {
    // First, as the other ranks wait in it for this one.
    Nccl::get().check(Nccl::get().init_rank(Into(communicator_), size, id, rank),
                      "ncclCommInitRank");
    check(cudaStreamCreateWithFlags(Into(stream_), cudaStreamNonBlocking),
          "cudaStreamCreateWithFlags");
    computed_ = make_event();
    summed_ = make_event();
  }

  void start_sum(const View& values) override {
    const auto lock = context_.enter();
    order(context_.stream(), computed_, stream_.get());
    const ncclDataType_t type = values.dtype == DType::float64 ? ncclFloat64 : ncclFloat32;
    Nccl::get().check(Nccl::get().all_reduce(values.data, values.data, values.shape.count(), type,
                                             ncclSum, communicator_.get(), stream_.get()),
                      "ncclAllReduce");
  }
  void finish_sums() override {
    const auto lock = context_.enter();
    order(stream_.get(), summed_, context_.stream());
  }

 private:
  /// What `later` is given from now on waits for what `earlier` has been given so far.
  static void order(cudaStream_t earlier, const Event& event, cudaStream_t later) {
    check(cudaEventRecord(event.get(), earlier), "cudaEventRecord");
    check(cudaStreamWaitEvent(later, event.get(), 0), "cudaStreamWaitEvent");
  }

  Context& context_;
  Stream stream_;
  Event computed_, summed_;
  Owned<ncclComm_t, destroy_communicator> communicator_;
};

}  // namespace

void load_nccl() { Nccl::get(); }

std::string new_group_id() {
  ncclUniqueId id{};
  Nccl::get().check(Nccl::get().get_unique_id(&id), "ncclGetUniqueId");
  return {id.internal, sizeof id.internal};
}

std::unique_ptr<DeviceGroup> join_group(Context& context, const std::string& id, int rank,
                                        int size) {
  ncclUniqueId unique{};
  id.copy(unique.internal, sizeof unique.internal);
  return std::make_unique<NcclGroup>(context, unique, rank, size);
}

}  // namespace cornu::internal::cuda

#else

namespace cornu::internal::cuda {
namespace {

[[noreturn]] void refuse() {
  throw DeviceError("cornu was built without nccl.h. Install NCCL, and build it again.");
}

}  // namespace

void load_nccl() { refuse(); }

std::string new_group_id() { refuse(); }

std::unique_ptr<DeviceGroup> join_group(Context& /*context*/, const std::string& /*id*/,
                                        int /*rank*/, int /*size*/) {
  refuse();
}

}  // namespace cornu::internal::cuda

#endif
