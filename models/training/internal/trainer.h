#pragma once

#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include <cornu/models/training/internal/batches.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/models/training/internal/observer.h>

namespace cornu::internal {

using Observers = std::vector<std::unique_ptr<Observer>>;

/// Runs a compiled model over batches, and keeps the means of its loss and metrics.
class Trainer {
 public:
  enum class Mode : std::uint8_t { train, test };

  /// Throws unless the model was compiled with what `mode` needs. `verb` names the user's call.
  Trainer(const Model& model, Mode mode, std::string_view verb);

  const Loss& loss() const { return *compilation_->options.loss; }
  /// One epoch of `source`, of whose batches the observers hear.
  Logs run(BatchSource& source, const Observers& observers = {});

 private:
  void train_step(const Batch& batch, const std::vector<Weight>& weights);
  void test_step(const Batch& batch);
  Tensor weighted_loss(const Batch& batch, const Tensor& y_pred) const;
  void count(const Batch& batch, const Tensor& y_pred, const Tensor& loss);
  void reset();
  Logs logs() const;

  Model model_;
  Mode mode_;
  std::shared_ptr<const Compilation> compilation_;
  Tensor loss_total_;
  std::int64_t samples_ = 0;
};

}  // namespace cornu::internal
