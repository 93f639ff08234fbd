#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <cornu/models/training/internal/inputs.h>

namespace cornu::internal {

constexpr std::int64_t kDefaultBatchSize = 32;

struct FeedOptions {
  std::optional<std::int64_t> batch_size = {};
  /// The most batches in an epoch.
  std::optional<std::int64_t> steps = {};
  /// What errors call those two.
  std::string_view batch_size_name = "batch_size";
  std::string_view steps_name = "steps";
  /// Whether each pass has an order of its own, and an epoch takes up where the last left off.
  bool training = false;
  bool shuffle = false;
  std::int64_t first_pass = 0;
};

/// Hands a loop its batches, epoch by epoch, from tensors or from a Dataset.
class Feed {
 public:
  /// `samples` have been checked.
  Feed(Batch samples, const FeedOptions& options);
  Feed(Dataset dataset, const FeedOptions& options);

  /// Whether this thread is inside a Dataset, on behalf of some Feed.
  static bool is_reading();

  bool is_dataset() const { return dataset_.defined(); }
  /// All that can be seen ahead: the tensors, or a Dataset's first batch. No data is an error.
  const Batch& preview();
  /// The most samples that one batch takes from `preview`.
  std::int64_t batch_size();
  /// The number of batches in an epoch, if that is known.
  std::optional<std::int64_t> steps() const;

  /// Batch number `step` of the epoch. Nothing once the epoch is over.
  std::optional<Batch> next(std::int64_t step);

  /// What a position means nothing without: the sizes, and whether it shuffles.
  Config outline() const;
  Config position() const;
  /// May run a Dataset's functions again, up to that position.
  void seek(const Config& position);

 private:
  void begin_pass();
  void open(std::int64_t skip);
  std::optional<Batch> read();
  std::optional<std::int64_t> pass_size() const;

  FeedOptions options_;
  Batch samples_;
  std::int64_t count_ = 0;
  std::int64_t batch_size_ = 0;
  Tensor order_;
  Dataset dataset_;
  std::optional<BatchStream> stream_;

  bool in_pass_ = false;
  std::int64_t next_pass_;
  std::uint64_t seed_ = 0;
  /// How many batches of this pass have been read, `ahead_` among them.
  std::int64_t read_ = 0;
  std::optional<Batch> ahead_;
  bool warned_ = false;
};

}  // namespace cornu::internal
