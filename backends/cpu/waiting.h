#pragma once

// How one thread waits for another without a mutex: it spins for a while, and then sleeps.

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <climits>
#include <cstdint>

namespace cornu::internal::cpu {

using Futex = std::atomic<std::uint32_t>;

/// Sleeps if `word` is `value`. It may return for no reason, which is also all that an error means.
inline void sleep_while(const Futex& word, std::uint32_t value) {
  static_cast<void>(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, value, nullptr, nullptr, 0));
}

inline void wake_all(const Futex& word) {
  static_cast<void>(syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0));
}

inline void relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  __asm__ volatile("yield");
#endif
}

/// Whether `is_done()` came true within `patience`. It calls `between` every microsecond or two.
template <class Condition, class Between = void (*)()>
bool spin_until(const Condition& is_done, std::chrono::microseconds patience,
                Between between = relax) {
  using Clock = std::chrono::steady_clock;
  for (Clock::time_point deadline;; between()) {
    for (int i = 0; i < 64; ++i, relax()) {
      if (is_done()) return true;
    }
    const Clock::time_point now = Clock::now();
    if (deadline == Clock::time_point()) deadline = now + patience;
    if (now >= deadline) return false;
  }
}

}  // namespace cornu::internal::cpu
