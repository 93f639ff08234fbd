// The CUDA runtime. Parameters are named as in its header.

#include <cstdlib>
#include <cstring>
#include <utility>

#include <cornu/tests/standin/library/machine.h>

using namespace cornu::standin;

namespace {

thread_local cudaError_t last_error = cudaSuccess;

struct Event {
  int device = 0;
  std::shared_ptr<Stream> stream = {};
  std::uint64_t position = 0;

  bool has_happened() const { return !stream || stream->finished >= position; }
};

using Events = Handles<cudaEvent_t, Event>;
using Graphs = Handles<cudaGraph_t, std::vector<Work>>;
using Executables = Handles<cudaGraphExec_t, std::shared_ptr<const std::vector<Work>>>;

/// As in the real runtime, a failure is also left for cudaGetLastError.
template <class Body>
cudaError_t call(const char* name, const Body& body) {
  const cudaError_t status = guarded(name, cudaErrorInvalidValue, [&](Machine& machine) {
    if constexpr (std::is_void_v<decltype(body(machine))>) {
      body(machine);
      return cudaSuccess;
    } else {
      return body(machine);
    }
  });
  if (status != cudaSuccess && status != cudaErrorNotReady) last_error = status;
  return status;
}

cudaError_t outcome_of_work(Machine& m) {
  return std::exchange(m.work_failed, false) ? cudaErrorLaunchFailure : cudaSuccess;
}

cudaError_t wait_for(Machine& m, cudaStream_t handle) {
  Stream& stream = m.stream(handle);
  if (stream.capture) m.require_no_capture(false);
  ++m.counters.synchronizations;
  m.advance(stream, stream.submitted);
  return outcome_of_work(m);
}

bool is_device(int device) { return device >= 0 && device < kDeviceCount; }

}  // namespace

cudaError_t cornu::standin::enqueue_kernel(cudaStream_t stream, std::function<void()> kernel) {
  return call("a kernel launch", [&](Machine& m) {
    // A real launch is checked with cudaGetLastError, which would give the stale error.
    require(last_error == cudaSuccess, "an earlier error was never cleared with cudaGetLastError");
    m.enqueue(stream, std::move(kernel));
    ++m.counters.kernel_launches;
  });
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorName(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "cudaErrorMemoryAllocation" : "cudaError";
}

const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorMemoryAllocation ? "out of memory" : "the stand-in refused a call";
}

cudaError_t cudaDriverGetVersion(int* driverVersion) {
  return cudaRuntimeGetVersion(driverVersion);
}

cudaError_t cudaRuntimeGetVersion(int* runtimeVersion) {
  *runtimeVersion = CUDART_VERSION;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int* count) {
  *count = kDeviceCount;
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = current_device();
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  return call(__func__, [&](Machine&) {
    require(is_device(device), "there is no such device");
    current_device() = device;
  });
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* prop, int device) {
  return call(__func__, [&](Machine& m) {
    require(is_device(device), "there is no such device");
    *prop = {};
    std::strncpy(prop->name, "host stand-in", sizeof(prop->name) - 1);
    prop->totalGlobalMem = m.memory.limit;
    prop->major = 9;
    prop->multiProcessorCount = 4;
    prop->maxThreadsPerBlock = 1024;
    prop->warpSize = 32;
  });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
  return call(__func__, [&](Machine& m) {
    *total = m.memory.limit;
    *free = m.memory.limit - std::min(m.memory.used, m.memory.limit);
  });
}

cudaError_t cudaMalloc(void** devPtr, size_t size) {
  return call(__func__, [&](Machine& m) {
    m.require_no_capture(true);
    *devPtr = size == 0 ? nullptr : m.memory.allocate(size, current_device());
    if (size > 0 && *devPtr == nullptr) return cudaErrorMemoryAllocation;
    ++m.counters.device_allocations;
    return cudaSuccess;
  });
}

cudaError_t cudaFree(void* devPtr) {
  return call(__func__, [&](Machine& m) {
    if (devPtr == nullptr) return;
    m.require_no_capture(false);
    m.finish_all();
    m.memory.free(devPtr);
  });
}

cudaError_t cudaMallocHost(void** ptr, size_t size) {
  return call(__func__, [&](Machine& m) {
    m.require_no_capture(true);
    constexpr std::size_t kAlignment = 256;
    *ptr = std::aligned_alloc(kAlignment, (size / kAlignment + 1) * kAlignment);
    if (*ptr == nullptr) return cudaErrorMemoryAllocation;
    m.pinned[static_cast<const char*>(std::memset(*ptr, kPoison, size))] = size;
    ++m.counters.pinned_allocations;
    return cudaSuccess;
  });
}

cudaError_t cudaFreeHost(void* ptr) {
  return call(__func__, [&](Machine& m) {
    m.require_no_capture(false);
    m.finish_all();
    require(m.pinned.erase(static_cast<const char*>(ptr)) == 1,
            "the pointer did not come from cudaMallocHost");
    std::free(ptr);
  });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return call(__func__, [&](Machine& m) {
    if (count == 0) return cudaSuccess;
    const bool to_device = kind != cudaMemcpyDeviceToHost,
               from_device = kind != cudaMemcpyHostToDevice;
    require(kind != cudaMemcpyDefault && kind != cudaMemcpyHostToHost,
            "the stand-in models only copies with a stated direction");
    require(m.memory.is_device_address(dst) == to_device &&
                m.memory.is_device_address(src) == from_device,
            "the direction does not match the pointers");
    if (to_device) m.require_device_range(dst, count, "the destination");
    if (from_device) m.require_device_range(src, count, "the source");
    const auto *to = static_cast<const char*>(dst), *from = static_cast<const char*>(src);
    require(to + count <= from || from + count <= to, "the source and the destination overlap");
    if (!from_device) m.counters.bytes_to_device += static_cast<std::int64_t>(count);
    if (!to_device) m.counters.bytes_to_host += static_cast<std::int64_t>(count);

    const bool pageable = to_device != from_device && !m.is_pinned(to_device ? src : dst, count);
    require(!pageable || !m.stream(stream).capture,
            "pageable memory cannot be copied during a capture");
    m.enqueue(stream, [=] { std::memcpy(dst, src, count); });
    // A copy from or to pageable memory may wait for the stream, so here it does.
    return pageable ? wait_for(m, stream) : cudaSuccess;
  });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
  return call(__func__, [&](Machine& m) {
    if (count == 0) return;
    m.require_device_range(devPtr, count, "the destination");
    m.enqueue(stream, [=] { std::memset(devPtr, value, count); });
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned int /*flags*/) {
  return call(__func__, [&](Machine& m) {
    const auto stream = std::make_shared<Stream>();
    stream->device = current_device();
    *pStream = reinterpret_cast<cudaStream_t>(stream.get());
    m.streams[*pStream] = stream;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return call(__func__, [&](Machine& m) {
    m.advance(m.stream(stream), m.stream(stream).submitted);
    m.streams.erase(stream);
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return call(__func__, [&](Machine& m) { return wait_for(m, stream); });
}

cudaError_t cudaDeviceSynchronize() {
  return call(__func__, [&](Machine& m) {
    m.require_no_capture(false);
    m.finish_all();
    return outcome_of_work(m);
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned int /*flags*/) {
  return call(__func__, [&](Machine&) { *event = Events::make({current_device()}); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return call(__func__, [&](Machine&) { Events::destroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call(__func__, [&](Machine& m) {
    const Stream& target = m.stream(stream);
    require(!target.capture, "an event recorded in a capture cannot be waited for");
    require(target.device == Events::at(event).device,
            "the event and the stream belong to different devices");
    Events::at(event) = {target.device, m.streams[stream], target.submitted};
  });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return call(__func__, [&](Machine& m) {
    m.require_no_capture(true);
    return Events::at(event).has_happened() ? cudaSuccess : cudaErrorNotReady;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return call(__func__, [&](Machine& m) {
    m.require_no_capture(true);
    const Event& awaited = Events::at(event);
    if (!awaited.has_happened()) {
      ++m.counters.event_waits;
      m.advance(*awaited.stream, awaited.position);
    }
    return outcome_of_work(m);
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags) {
  return call(__func__, [&](Machine& m) {
    require(flags == 0 && !m.stream(stream).capture, "the stand-in models only plain waits");
    m.enqueue(stream, [&m, awaited = Events::at(event)] {
      if (awaited.has_happened()) return;
      m.advance(*awaited.stream, awaited.position);
      m.memory.set_open(true);  // For the work after this.
    });
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode) {
  return call(__func__, [&](Machine& m) {
    Stream& target = m.stream(stream);
    require(!target.capture, "the stream is being captured already");
    target.capture = std::make_unique<std::vector<Work>>();
    target.capture_is_relaxed = mode == cudaStreamCaptureModeRelaxed;
    target.capture_is_spoiled = false;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* pGraph) {
  return call(__func__, [&](Machine& m) {
    Stream& target = m.stream(stream);
    require(target.capture != nullptr, "the stream is not being captured");
    const std::unique_ptr<std::vector<Work>> work = std::move(target.capture);
    *pGraph = target.capture_is_spoiled ? nullptr : Graphs::make(std::move(*work));
    return target.capture_is_spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
  });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* pGraphExec, cudaGraph_t graph,
                                 unsigned long long /*flags*/) {
  return call(__func__, [&](Machine& m) {
    *pGraphExec = Executables::make(std::make_shared<const std::vector<Work>>(Graphs::at(graph)));
    ++m.counters.graph_instantiations;
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t graphExec, cudaStream_t stream) {
  return call(__func__, [&](Machine& m) {
    m.enqueue(stream, [nodes = Executables::at(graphExec)] {
      for (const Work& node : *nodes) node();
    });
    ++m.counters.graph_launches;
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return call(__func__, [&](Machine&) { Graphs::destroy(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graphExec) {
  return call(__func__, [&](Machine&) { Executables::destroy(graphExec); });
}
