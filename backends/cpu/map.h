#pragma once

#include <cstdint>
#include <initializer_list>

#include <cornu/backends/cpu/kernels/span.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal::cpu {

/// A view, and the dtype in which a kernel reads or writes it.
struct Mapped {
  const View& view;
  DType seen_as;
};

/// The fewest elements that are worth a thread, for arithmetic and for the likes of `exp`.
constexpr std::int64_t kLightGrain = 32768, kHeavyGrain = 8192;

struct MapOptions {
  std::int64_t grain = kLightGrain;
  const void* settings = nullptr;  ///< Passed on in each Span.
};

/// Runs `kernel` over views of one shape and any strides. It works on their memory directly where
/// that is contiguous and of the dtype it sees, and elsewhere on small blocks on the stack.
void map(SpanKernel kernel, std::initializer_list<Mapped> inputs, Mapped out,
         const MapOptions& options = {});

}  // namespace cornu::internal::cpu
