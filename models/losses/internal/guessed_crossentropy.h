#pragma once

#include <cornu/models/losses/crossentropy.h>
#include <cornu/models/losses/internal/targets.h>

namespace cornu::internal {

/// What "crossentropy" and "ce" name: whichever of the three suits the shapes.
class GuessedCrossentropy : public LossOf<GuessedCrossentropy> {
 protected:
  Tensor prepare_targets(const Tensor& y_true, const Tensor& /*y_pred*/) const override {
    return y_true;
  }
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override {
    const Task task = task_of(y_true, y_pred);
    if (task == Task::binary) return losses::BinaryCrossentropy().values(y_true, y_pred);
    if (task == Task::categorical) return losses::CategoricalCrossentropy().values(y_true, y_pred);
    return losses::SparseCategoricalCrossentropy().values(y_true, y_pred);
  }
};

}  // namespace cornu::internal
