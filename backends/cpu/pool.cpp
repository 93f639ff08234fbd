#include <cornu/backends/cpu/pool.h>

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>
#include <utility>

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

std::span<std::atomic<void*>> Pool::rack_for(std::size_t index) {
  // The racks hold 50 MB at most, which the limit does not count.
  if (index >= kRackedClasses || cache_limit_ < kCacheSlack) return {};
  static std::atomic<std::size_t> threads_seen = 0;
  thread_local const std::size_t thread = threads_seen++;
  return racks_[thread % racks_.size()].blocks[index];
}

void* Pool::allocate(std::size_t bytes) {
  void* const data = bytes <= kLargestBlock ? find_block(bytes) : nullptr;
  if (data == nullptr) {
    fail<OutOfMemoryError>(
        "The CPU is out of memory: {} bytes were asked for, with {} in use. Use a smaller batch "
        "size or model.",
        bytes, in_use_.load());
  }
  const std::size_t in_use = in_use_ += bytes;
  for (std::size_t peak = peak_; peak < in_use && !peak_.compare_exchange_weak(peak, in_use);) {
  }
  return data;
}

void* Pool::find_block(std::size_t bytes) {
  const std::size_t index = class_of(bytes);
  for (std::atomic<void*>& place : rack_for(index)) {
    if (place.load(std::memory_order_relaxed) == nullptr) continue;
    if (void* racked = place.exchange(nullptr)) return racked;
  }
  if (void* cached = take_cached(index)) return cached;
  // An exact size lets a sanitizer see an overrun.
  const std::size_t size = cache_limit_ == 0 ? std::max<std::size_t>(bytes, 1) : class_bytes(index);
  if (void* fresh = system_allocate(size)) return fresh;
  trim();
  return system_allocate(size);
}

void Pool::release(void* data, std::size_t bytes) noexcept {
  if (data == nullptr) return;
  const std::size_t index = class_of(bytes), size = class_bytes(index);
  in_use_ -= bytes;
  for (std::atomic<void*>& place : rack_for(index)) {
    void* empty = nullptr;
    if (place.load(std::memory_order_relaxed) != nullptr) continue;
    if (place.compare_exchange_strong(empty, data)) return;
  }
  const std::size_t limit = std::min(cache_limit_, kCacheSlack + 2 * peak_);
  if (size > limit) return std::free(data);
  evict_down_to(limit - size);
  listed_bytes_ += size;
  classes_[index].last_used = ++clock_;
  classes_[index].push(new (data) FreeBlock);
}

void Pool::trim() noexcept {
  for (Rack& rack : racks_) {
    for (auto& places : rack.blocks) {
      for (std::atomic<void*>& place : places) std::free(place.exchange(nullptr));
    }
  }
  evict_down_to(0);
}

MemoryUsage Pool::usage() const {
  std::size_t racked_bytes = 0;
  for (const Rack& rack : racks_) {
    for (std::size_t index = 0; index < kRackedClasses; ++index) {
      for (const std::atomic<void*>& place : rack.blocks[index]) {
        if (place != nullptr) racked_bytes += class_bytes(index);
      }
    }
  }
  return {in_use_, listed_bytes_ + racked_bytes, peak_};
}

void Pool::SizeClass::push(FreeBlock* block) {
  block->next = first;
  while (!first.compare_exchange_weak(block->next, block)) {
  }
}

// It takes the whole list, since a block that is still listed may be gone at any moment.
Pool::FreeBlock* Pool::SizeClass::pop() {
  FreeBlock* const block = first == nullptr ? nullptr : first.exchange(nullptr);
  FreeBlock* const rest = block == nullptr ? nullptr : block->next;
  if (rest == nullptr) return block;
  // What was pushed meanwhile gives way to the rest, and is pushed again.
  for (FreeBlock* pushed = first.exchange(rest); pushed != nullptr;) {
    FreeBlock* const next = pushed->next;
    push(std::exchange(pushed, next));
  }
  return block;
}

void* Pool::take_cached(std::size_t index) {
  FreeBlock* const block = classes_[index].pop();
  if (block != nullptr) listed_bytes_ -= class_bytes(index);
  return block;
}

void Pool::evict_down_to(std::size_t bytes) {
  const auto staler = [](const SizeClass& a, const SizeClass& b) {
    return a.first != nullptr && (b.first == nullptr || a.last_used < b.last_used);
  };
  while (listed_bytes_ > bytes) {
    const auto stalest = std::min_element(classes_.begin(), classes_.end(), staler);
    void* const block = take_cached(stalest - classes_.begin());
    if (block == nullptr) return;  // Other threads have the rest in hand.
    std::free(block);
  }
}

Pool& pool() {
  // Never destroyed, because a program's static tensors may outlive any static of the library.
  static Pool* const instance = new Pool(default_cache_limit());
  return *instance;
}

void* take_scratch(std::size_t bytes) {
  Scratch* const scratch = thread_context().scratch;
  return scratch != nullptr ? scratch->allocate(bytes) : pool().allocate(bytes);
}

void give_back_scratch(void* data, std::size_t bytes) noexcept {
  Scratch* const scratch = thread_context().scratch;
  return scratch != nullptr ? scratch->release(data, bytes) : pool().release(data, bytes);
}

}  // namespace cornu::internal::cpu
