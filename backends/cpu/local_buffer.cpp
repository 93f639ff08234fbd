#include <cornu/backends/cpu/local_buffer.h>

#include <new>

#include <cornu/framework/internal/thread_context.h>

namespace cornu::internal::cpu {
namespace {

struct alignas(64) Line {
  std::byte bytes[64];
};
/// About a core's own cache. Pages that are never touched cost nothing.
constexpr std::size_t kLines = (1 << 20) / sizeof(Line);

// Plain values, as a static object's destructor may still compute after the thread's have run.
constinit thread_local Line* lines = nullptr;
constinit thread_local std::size_t lines_taken = 0;

struct Owner {
  Owner() { lines = new (std::nothrow) Line[kLines]; }
  Owner(const Owner&) = delete;
  Owner& operator=(const Owner&) = delete;
  ~Owner() {
    delete[] lines;
    lines = nullptr;
    lines_taken = kLines;
  }
};

}  // namespace

void LocalBuffer::take(std::size_t bytes) {
  const std::size_t count = (bytes + sizeof(Line) - 1) / sizeof(Line);
  // A plan has blocks for each of its threads already, and must not allocate on a new one.
  if (thread_context().scratch == nullptr && count <= kLines - lines_taken) {
    thread_local const Owner owner;
    if (lines != nullptr) {
      data_ = lines + lines_taken;
      stacked_ = count;
      lines_taken += count;
      return;
    }
  }
  elsewhere_ = Buffer(bytes);
  data_ = elsewhere_.data();
}

void LocalBuffer::give_back() const { lines_taken -= stacked_; }

}  // namespace cornu::internal::cpu
