#include <cornu/backends/cpu/pool.h>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/scratch.h>
#include <cornu/framework/internal/thread_context.h>

#if defined(__SANITIZE_ADDRESS__)
#define CORNU_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define CORNU_ADDRESS_SANITIZER
#endif
#endif

namespace cornu::internal::cpu {
namespace {

constexpr std::size_t kAlignment = 64;
constexpr std::size_t kHugePage = std::size_t{2} << 20;
constexpr std::size_t kLargestBlock = std::size_t{1} << 46;
/// What may be cached beyond twice the peak use.
constexpr std::size_t kCacheSlack = std::size_t{64} << 20;

// Classes hold 64, 128, 192 and 256 bytes, and then 5/4, 6/4, 7/4 and 8/4 of each power of two.

std::size_t class_of(std::size_t bytes) {
  const std::size_t last_unit = (std::max<std::size_t>(bytes, 1) - 1) / kAlignment;
  if (last_unit < 4) return last_unit;
  const std::size_t shift = std::bit_width(last_unit) - 3;
  return 4 * shift + (last_unit >> shift);
}

std::size_t class_bytes(std::size_t index) {
  return kAlignment * (index < 4 ? index + 1 : (index % 4 + 5) << (index / 4 - 1));
}

void* system_allocate(std::size_t bytes) {
  const bool huge = bytes >= 2 * kHugePage;
  void* data = nullptr;
  if (posix_memalign(&data, huge ? kHugePage : kAlignment, bytes) != 0) return nullptr;
#ifdef MADV_HUGEPAGE
  if (huge) static_cast<void>(madvise(data, bytes, MADV_HUGEPAGE));  // A hint, free to fail.
#endif
  return data;
}

std::size_t default_cache_limit() {
#ifdef CORNU_ADDRESS_SANITIZER
  return 0;
#else
  const long pages = sysconf(_SC_PHYS_PAGES), page_size = sysconf(_SC_PAGESIZE);
  return pages > 0 && page_size > 0 ? pages / 4 * page_size : kCacheSlack;
#endif
}

}  // namespace

void* Pool::allocate(std::size_t bytes) {
  void* data = nullptr;
  if (bytes <= kLargestBlock) {
    const std::size_t index = class_of(bytes);
    {
      const std::lock_guard lock(mutex_);
      if (void* cached = take_cached(index)) {
        count_in_use(bytes);
        return cached;
      }
    }
    // An exact size lets a sanitizer see an overrun.
    const std::size_t size =
        cache_limit_ == 0 ? std::max<std::size_t>(bytes, 1) : class_bytes(index);
    data = system_allocate(size);
    if (data == nullptr) {
      trim();
      data = system_allocate(size);
    }
  }
  const std::lock_guard lock(mutex_);
  if (data == nullptr) {
    fail<OutOfMemoryError>(
        "The CPU is out of memory: {} bytes were asked for, with {} in use. Use a smaller batch "
        "size or model.",
        bytes, usage_.in_use);
  }
  count_in_use(bytes);
  return data;
}

void Pool::release(void* data, std::size_t bytes) noexcept {
  if (data == nullptr) return;
  const std::size_t index = class_of(bytes), size = class_bytes(index);
  const std::lock_guard lock(mutex_);
  usage_.in_use -= bytes;
  const std::size_t limit = std::min(cache_limit_, kCacheSlack + 2 * usage_.peak);
  if (size > limit) return std::free(data);
  evict_down_to(limit - size);
  classes_[index] = {new (data) FreeBlock{classes_[index].first}, ++clock_};
  usage_.cached += size;
}

void Pool::trim() noexcept {
  const std::lock_guard lock(mutex_);
  evict_down_to(0);
}

MemoryUsage Pool::usage() const {
  const std::lock_guard lock(mutex_);
  return usage_;
}

void* Pool::take_cached(std::size_t index) {
  FreeBlock* block = classes_[index].first;
  if (block == nullptr) return nullptr;
  classes_[index].first = block->next;
  usage_.cached -= class_bytes(index);
  return block;
}

void Pool::count_in_use(std::size_t bytes) {
  usage_.in_use += bytes;
  usage_.peak = std::max(usage_.peak, usage_.in_use);
}

void Pool::evict_down_to(std::size_t bytes) {
  const auto staler = [](const SizeClass& a, const SizeClass& b) {
    return a.first != nullptr && (b.first == nullptr || a.last_used < b.last_used);
  };
  while (usage_.cached > bytes) {
    const auto stalest = std::min_element(classes_.begin(), classes_.end(), staler);
    std::free(take_cached(stalest - classes_.begin()));
  }
}

Pool& pool() {
  // Never destroyed, because a program's static tensors may outlive any static of the library.
  static Pool* const instance = new Pool(default_cache_limit());
  return *instance;
}

void* Buffer::take(std::size_t bytes) {
  Scratch* const scratch = thread_context().scratch;
  return scratch != nullptr ? scratch->allocate(bytes) : pool().allocate(bytes);
}

void Buffer::Release::operator()(void* data) const noexcept {
  Scratch* const scratch = thread_context().scratch;
  return scratch != nullptr ? scratch->release(data, bytes) : pool().release(data, bytes);
}

}  // namespace cornu::internal::cpu
