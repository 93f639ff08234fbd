#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cornu/models/callbacks/internal/callback_list.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/models/training/internal/draw_journal.h>
#include <cornu/models/training/internal/feed.h>
#include <cornu/models/training/internal/progress.h>

namespace cornu {
class BackupAndRestore;
}

namespace cornu::internal {

struct LoadedBackup;

/// One call of `fit`.
class FitLoop {
 public:
  struct Call {
    std::string label;
    Tensors inputs;
    Tensors results;
  };

  /// `model` and `options` must outlive it.
  FitLoop(const Model& model, const FitOptions& options, Feed training,
          std::optional<Feed> validation);
  ~FitLoop();

  History run();

  /// The epoch in progress, or else the next.
  std::int64_t epoch() const { return epoch_; }
  const std::vector<AnyCallback>& callbacks() const { return callbacks_.callbacks(); }
  bool validates() const { return validation_.has_value(); }
  /// Whether the epoch that is ending did without the validation that others have.
  bool skipped_validation() const { return skipped_validation_; }
  /// From now on, `calls` holds the layers that the latest step called, in the order they ended.
  void record_calls() { records_calls_ = true; }
  const std::vector<Call>& calls() const { return calls_; }

 private:
  StopRequest request() const;
  void check_data();
  void join_ranks(const Tensors& x, std::int64_t batch_size);
  bool train_epoch();
  void train_batch(Batch batch);
  void finish_epoch();
  bool validates_now() const;

  void resume_or_begin();
  void resume(const LoadedBackup& backup);
  void back_up();
  Config outline() const;

  const Model& model_;
  const FitOptions& options_;
  Feed training_;
  std::optional<Feed> validation_;
  std::unique_ptr<Progress> progress_;
  CallbackList callbacks_;

  std::int64_t epoch_;
  /// The steps done in this epoch.
  std::int64_t step_ = 0;
  History history_;
  bool skipped_validation_ = false;
  bool diverged_ = false;
  bool joined_ranks_ = false;
  bool records_calls_ = false;
  std::vector<Call> calls_;

  /// Both are null with no backup.
  const BackupAndRestore* backup_ = nullptr;
  std::unique_ptr<DrawJournal> journal_;
  std::int64_t batches_unsaved_ = 0;
};

/// One epoch of test steps, for `evaluate` or for validation.
Logs run_tests(const Model& model, Feed& feed, const CallbackList& callbacks, Progress* progress);

}  // namespace cornu::internal
