#include <cornu/framework/internal/thread_context.h>

#include <algorithm>

#include <cornu/framework/device.h>

namespace cornu::internal {

ThreadContext& thread_context() {
  static thread_local constinit ThreadContext context;
  return context;
}

int usable_threads() {
  const int cap = thread_context().most_threads;
  return cap > 0 ? std::min(cap, num_threads()) : num_threads();
}

ThreadContext capped_context(int threads) {
  ThreadContext context = thread_context();
  if (threads > 0 && (context.most_threads == 0 || threads < context.most_threads)) {
    context.most_threads = threads;
  }
  return context;
}

}  // namespace cornu::internal
