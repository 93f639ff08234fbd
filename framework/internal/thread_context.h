#pragma once

namespace cornu::internal {

class Recording;
class Scratch;

/// What the caller has decided for the CPU work of one thread. A thread that takes a task from
/// another takes on its context.
struct ThreadContext {
  /// A cap on `num_threads()`, or 0 for none.
  int most_threads = 0;
  /// Whether kernels must keep away from libraries, which allocate and lock.
  bool own_kernels = false;
  /// Where kernels get their scratch memory, if not from the pool.
  Scratch* scratch = nullptr;
  /// The plan that is being recorded, which the backend tells of each kernel call.
  Recording* recording = nullptr;
};

ThreadContext& thread_context();

/// `num_threads()`, within this thread's cap.
int usable_threads();

/// Gives this thread another context while it lives.
class ContextScope {
 public:
  explicit ContextScope(const ThreadContext& context) : saved_(thread_context()) {
    thread_context() = context;
  }
  /// Changes one field.
  template <class T, class Value>
  ContextScope(T ThreadContext::*field, Value value) : saved_(thread_context()) {
    thread_context().*field = value;
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() { thread_context() = saved_; }

 private:
  ThreadContext saved_;
};

/// A context like this thread's, with `threads` as a further cap. 0 adds none.
ThreadContext capped_context(int threads);

}  // namespace cornu::internal
