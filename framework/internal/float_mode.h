#pragma once

#include <cstdint>

namespace cornu::internal {

/// This thread's floating-point control register, or 0 on a processor that is not known.
std::uint64_t float_mode();
void set_float_mode(std::uint64_t mode);

/// While it lives, this thread and the tasks that it gives out treat subnormal numbers as zero.
/// Never make it around a oneDNN call on several threads: one that starts would keep it for good.
class FlushSubnormals {
 public:
  FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;
  ~FlushSubnormals();

 private:
  std::uint64_t saved_;
};

}  // namespace cornu::internal
