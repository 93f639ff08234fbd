#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cornu/models/callbacks/internal/callback_list.h>
#include <cornu/models/training/internal/feed.h>
#include <cornu/models/training/internal/progress.h>

namespace cornu::internal {

/// One call of `fit`.
class FitLoop {
 public:
  /// `model` and `options` must outlive it.
  FitLoop(const Model& model, const FitOptions& options, Feed training,
          std::optional<Feed> validation);
  ~FitLoop();

  History run();

  /// The epoch in progress, or else the next.
  std::int64_t epoch() const { return epoch_; }

 private:
  void check_data();
  bool train_epoch();
  void finish_epoch();
  bool validates_now() const;

  const Model& model_;
  const FitOptions& options_;
  Feed training_;
  std::optional<Feed> validation_;
  std::unique_ptr<Progress> progress_;
  CallbackList callbacks_;

  std::int64_t epoch_;
  bool in_epoch_ = false;
  /// The steps done in this epoch.
  std::int64_t step_ = 0;
  History history_;
  bool diverged_ = false;
};

/// One epoch of test steps, for `evaluate` or for validation.
Logs run_tests(const Model& model, Feed& feed, const CallbackList& callbacks, Progress* progress);

}  // namespace cornu::internal
