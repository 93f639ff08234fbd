#include <cornu/backends/cuda/pool.h>

#include <algorithm>
#include <bit>
#include <utility>

#include <cornu/backends/cuda/status.h>
#include <cornu/framework/internal/message.h>

namespace cornu::internal::cuda {
namespace {

constexpr std::size_t kSmallestStep = 512;
constexpr std::size_t kLarge = std::size_t{64} << 20;

/// The cache must leave this much, as kernels, handles and graphs are allocated outside the pool.
constexpr std::size_t kDriversRoom = std::size_t{512} << 20;

/// Four sizes to each doubling; sixteen for large blocks, where the waste would matter.
std::size_t block_size(std::size_t bytes) {
  const std::size_t step =
      std::max(std::bit_floor(bytes) / (bytes < kLarge ? 4 : 16), kSmallestStep);
  const std::size_t rounded = (std::max<std::size_t>(bytes, 1) + step - 1) / step * step;
  return std::max(rounded, bytes);  // Rounding wraps around for sizes that no device has.
}

double mebibytes(std::size_t bytes) { return static_cast<double>(bytes) / (1 << 20); }

/// Null if the device is full.
DeviceMemory try_to_allocate(std::size_t bytes) {
  void* data = nullptr;
  const cudaError_t status = cudaMalloc(&data, bytes);
  if (status == cudaErrorMemoryAllocation) {
    static_cast<void>(cudaGetLastError());
    return nullptr;
  }
  check(status, "cudaMalloc");
  return DeviceMemory(data);
}

}  // namespace

Pool::Pool(int device, cudaStream_t stream) : device_(device), stream_(stream) {
  std::size_t free = 0;
  check(cudaMemGetInfo(&free, &capacity_), "cudaMemGetInfo");
}

void* Pool::allocate(std::size_t bytes) {
  const std::size_t size = block_size(bytes);
  const std::lock_guard lock(mutex_);
  // The call that failed has since given back its blocks, which fill the device.
  if (std::exchange(ran_out_, false)) evict_down_to(0);
  SizeClass& size_class = classes_[size];
  size_class.last_used = ++clock_;
  DeviceMemory block;
  if (size_class.cached.empty()) {
    // Freeing waits for the device, so the bound leaves room for batches of many lengths.
    evict_down_to(std::max(capacity_ / 4, 2 * usage_.peak));
    // With room for every block, `release` cannot fail.
    size_class.cached.reserve(std::bit_ceil(size_class.blocks + 1));
    block = from_driver(size, bytes);
    ++size_class.blocks;
  } else {
    block = std::move(size_class.cached.back());
    size_class.cached.pop_back();
    usage_.cached -= size;
  }
  usage_.in_use += size;
  usage_.peak = std::max(usage_.peak, usage_.in_use);
  return block.release();
}

void Pool::release(void* data, std::size_t bytes) noexcept {
  const std::size_t size = block_size(bytes);
  const std::lock_guard lock(mutex_);
  classes_.find(size)->second.cached.emplace_back(data);
  usage_.in_use -= size;
  usage_.cached += size;
}

DeviceMemory Pool::set_aside(std::size_t bytes) {
  const std::lock_guard lock(mutex_);
  return from_driver(bytes, bytes);
}

void Pool::trim() {
  const std::lock_guard lock(mutex_);
  evict_down_to(0);
}

MemoryUsage Pool::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

DeviceMemory Pool::from_driver(std::size_t bytes, std::size_t asked_for) {
  std::size_t free = 0, total = 0;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  if (free < bytes || free - bytes < std::min(kDriversRoom, total / 16)) evict_down_to(0);
  if (DeviceMemory block = try_to_allocate(bytes)) return block;
  evict_down_to(0);
  if (DeviceMemory block = try_to_allocate(bytes)) return block;
  ran_out_ = true;
  check(cudaMemGetInfo(&free, &total), "cudaMemGetInfo");
  fail<OutOfMemoryError>(
      "cuda:{} is out of memory: {} bytes ({:.1f} MiB) were asked for, and {:.1f} of its {:.1f} "
      "MiB are free, with {:.1f} MiB in use by cornu. Use a smaller batch, or shorter sequences.",
      device_, asked_for, mebibytes(asked_for), mebibytes(free), mebibytes(total),
      mebibytes(usage_.in_use));
}

void Pool::evict_down_to(std::size_t bytes) {
  if (usage_.cached <= bytes) return;
  // Queued work may still use a cached block.
  check(cudaStreamSynchronize(stream_), "cudaStreamSynchronize");
  const auto age = [this](const auto& entry) {
    return entry.second.cached.empty() ? 0 : clock_ + 1 - entry.second.last_used;
  };
  while (usage_.cached > bytes) {
    auto& [size, oldest] =
        *std::max_element(classes_.begin(), classes_.end(),
                          [&](const auto& a, const auto& b) { return age(a) < age(b); });
    usage_.cached -= size * oldest.cached.size();
    oldest.blocks -= oldest.cached.size();
    oldest.cached.clear();
  }
}

}  // namespace cornu::internal::cuda
