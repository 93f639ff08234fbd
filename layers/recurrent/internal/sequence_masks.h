#pragma once

#include <cstddef>

#include <cornu/framework/random.h>
#include <cornu/framework/tensors.h>

namespace cornu::internal {

/// While it lives, a sequence is running on this thread: each step gets the dropout masks that the
/// first one drew, in the order in which it asks for them.
class SequenceMasks {
 public:
  SequenceMasks();
  SequenceMasks(const SequenceMasks&) = delete;
  SequenceMasks& operator=(const SequenceMasks&) = delete;
  ~SequenceMasks();

  void begin_step() { next_ = 0; }

  /// Factors of 0 and 1 / (1 - rate). Outside any sequence they are drawn anew.
  static Tensor next(const Shape& shape, DType dtype, double rate, const Seed& seed,
                     int batch_axis = 0);

 private:
  SequenceMasks* enclosing_;
  Tensors masks_;
  std::size_t next_ = 0;
};

}  // namespace cornu::internal
