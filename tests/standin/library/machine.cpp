#include <cornu/tests/standin/library/machine.h>

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace cornu::standin {

namespace {

constexpr std::size_t kAddressSpace = std::size_t{1} << 40;
/// A real queue is finite too: past this, the oldest work runs.
constexpr std::size_t kQueueDepth = 4096;

std::size_t whole_pages(std::size_t bytes) {
  static const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return (bytes + page - 1) / page * page;
}

void check_system(bool succeeded, const char* call) {
  if (succeeded) return;
  std::perror(call);
  std::abort();
}

}  // namespace

DeviceMemory::DeviceMemory()
    : limit(kDefaultLimit),
      base_(static_cast<char*>(mmap(nullptr, kAddressSpace, PROT_NONE,
                                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0))) {
  check_system(base_ != MAP_FAILED, "mmap");
}

void* DeviceMemory::allocate(std::size_t bytes, int device) {
  if (used > limit || bytes > limit - used || whole_pages(bytes) > kAddressSpace - end_)
    return nullptr;
  char* data = base_ + std::exchange(end_, end_ + whole_pages(bytes));
  check_system(mprotect(data, bytes, PROT_READ | PROT_WRITE) == 0, "mprotect");
  std::memset(data, kPoison, bytes);
  check_system(mprotect(data, bytes, PROT_NONE) == 0, "mprotect");
  blocks_[data] = {bytes, device};
  used += bytes;
  return data;
}

void DeviceMemory::free(void* data) {
  const auto block = blocks_.find(static_cast<const char*>(data));
  require(block != blocks_.end(), "the pointer did not come from cudaMalloc, or was freed");
  check_system(madvise(data, whole_pages(block->second.bytes), MADV_DONTNEED) == 0, "madvise");
  used -= block->second.bytes;
  blocks_.erase(block);
}

bool DeviceMemory::holds(const void* data, std::size_t bytes, int device) const {
  const auto* first = static_cast<const char*>(data);
  auto block = blocks_.upper_bound(first);
  if (block-- == blocks_.begin()) return false;
  return block->second.device == device && first + bytes <= block->first + block->second.bytes;
}

bool DeviceMemory::is_device_address(const void* data) const {
  return data >= base_ && data < base_ + kAddressSpace;
}

void DeviceMemory::set_open(bool open) const {
  // Runs of neighbouring blocks, so that freed ones stay closed.
  for (auto block = blocks_.begin(); block != blocks_.end();) {
    const char* first = block->first;
    const char* last = first;
    for (; block != blocks_.end() && block->first == last; ++block)
      last += whole_pages(block->second.bytes);
    check_system(mprotect(const_cast<char*>(first), last - first,
                          open ? PROT_READ | PROT_WRITE : PROT_NONE) == 0,
                 "mprotect");
  }
}

void DeviceMemory::discard(void* data, std::size_t bytes) {
  const std::size_t page = whole_pages(1);
  if (std::align(page, page, data, bytes) == nullptr) return;
  check_system(madvise(data, bytes / page * page, MADV_DONTNEED) == 0, "madvise");
}

Machine& Machine::get() {
  static auto* const machine = new Machine;
  return *machine;
}

int& current_device() {
  thread_local int device = 0;
  return device;
}

Stream& Machine::stream(cudaStream_t handle) {
  require(streams.contains(handle), "the stream is the default one, or is destroyed");
  return *streams[handle];
}

void Machine::enqueue(cudaStream_t handle, Work work) {
  Stream& target = stream(handle);
  require(target.device == current_device(),
          "the stream belongs to another device than the thread's current one");
  if (target.capture) return target.capture->push_back(std::move(work));
  target.pending.push_back(std::move(work));
  ++target.submitted;
  if (target.pending.size() > kQueueDepth) advance(target, target.submitted - kQueueDepth / 2);
}

void Machine::advance(Stream& stream, std::uint64_t count) {
  if (stream.finished >= count) return;
  memory.set_open(true);
  const int callers_device = std::exchange(current_device(), stream.device);
  for (; stream.finished < count; ++stream.finished, stream.pending.pop_front()) {
    try {
      stream.pending.front()();
    } catch (const Violation& violation) {
      report("queued work", violation);
      work_failed = true;
    }
  }
  current_device() = callers_device;
  memory.set_open(false);
}

void Machine::finish_all() {
  ++counters.synchronizations;
  for (const auto& [handle, stream] : streams) {
    if (stream->device == current_device()) advance(*stream, stream->submitted);
  }
}

void Machine::require_no_capture(bool relaxed_allows) {
  for (const auto& [handle, stream] : streams) {
    if (!stream->capture || stream->device != current_device() ||
        (relaxed_allows && stream->capture_is_relaxed))
      continue;
    stream->capture_is_spoiled = true;
    throw Violation{"this call is not permitted while a stream is being captured"};
  }
}

void Machine::require_device_range(const void* data, std::size_t bytes, const char* rule) const {
  if (!memory.holds(data, bytes, current_device())) {
    throw Violation{std::string(rule) + " is not inside one live allocation of the device"};
  }
}

bool Machine::is_pinned(const void* data, std::size_t bytes) const {
  const auto* first = static_cast<const char*>(data);
  auto block = pinned.upper_bound(first);
  if (block == pinned.begin()) return false;
  --block;
  return first + bytes <= block->first + block->second;
}

void Machine::report(const std::string& call, const Violation& violation) {
  violations.push_back(call + ": " + violation.rule);
  std::fprintf(stderr, "stand-in: %s\n", violations.back().c_str());
}

namespace {

template <class Body>
auto locked(const Body& body) {
  const std::lock_guard lock(Machine::get().mutex);
  return body(Machine::get());
}

}  // namespace

Counters counters() {
  return locked([](Machine& m) { return m.counters; });
}
void reset_counters() {
  locked([](Machine& m) { m.counters = {}; });
}
std::vector<std::string> take_violations() {
  return locked([](Machine& m) { return std::exchange(m.violations, {}); });
}
void set_memory_limit(std::size_t bytes) {
  locked([&](Machine& m) { m.memory.limit = bytes > 0 ? bytes : DeviceMemory::kDefaultLimit; });
}
void set_persistent_limit(int units) {
  locked([&](Machine& m) { m.persistent_limit = units; });
}

}  // namespace cornu::standin
