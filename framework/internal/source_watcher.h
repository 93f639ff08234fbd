#pragma once

#include <cstddef>

#include <cornu/framework/tensor.h>

namespace cornu::internal {

/// Hears from the next backward pass on its thread, and from none inside that one.
class SourceWatcher {
 public:
  SourceWatcher();
  SourceWatcher(const SourceWatcher&) = delete;
  SourceWatcher& operator=(const SourceWatcher&) = delete;
  virtual ~SourceWatcher();

  /// Once for each of the tape's sources, as soon as no more can be added to its gradient, which is
  /// undefined if it is zero.
  virtual void on_final(std::size_t source, const Tensor& gradient) = 0;
};

/// Whether this thread is inside `Tape::differentiate`.
bool in_backward_pass();

}  // namespace cornu::internal
