#include <cornu/layers/recurrent/internal/sequence_masks.h>

#include <utility>

#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/step/trace.h>
#include <cornu/framework/ops/creation.h>

namespace cornu::internal {

namespace {
thread_local SequenceMasks* running = nullptr;
}

SequenceMasks::SequenceMasks() : enclosing_(std::exchange(running, this)) {}

SequenceMasks::~SequenceMasks() { running = enclosing_; }

Tensor SequenceMasks::next(const Shape& shape, DType dtype, double rate, const Seed& seed,
                           int batch_axis) {
  const StepTrace::Pause drawn_once;
  const auto draw = [&] {
    return draw_by_rows(shape, batch_axis, [&](const Shape& whole) {
      return random::dropout(ones(whole, dtype), rate, {.seed = seed});
    });
  };
  if (running == nullptr) return draw();
  if (running->next_ == running->masks_.size()) running->masks_.push_back(draw());
  const Tensor& mask = running->masks_[running->next_++];
  if (mask.shape() != shape) {
    fail<ShapeError>(
        "Every step must call sequence_dropout on the same shapes in the same order, but {} took "
        "the place of {}.",
        shape, mask.shape());
  }
  return mask;
}

}  // namespace cornu::internal
