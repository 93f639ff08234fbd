#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cornu/framework/tensors.h>
#include <cornu/models/data/ragged.h>

namespace cornu {

namespace internal {
class Source;
class Cursor;
struct DatasetAccess;
}  // namespace internal

/// Inputs, and perhaps targets and weights. Each tensor has the samples along its first axis.
struct Batch {
  Tensors x = {};
  Tensors y = {};
  /// For each sample, or for each step: one tensor for all outputs, or one for each.
  Tensors sample_weight = {};

  /// The number of samples. It is an error if the tensors disagree.
  std::int64_t size() const;
};

/// One pass through a dataset. The same `number` and `seed` always give the same order.
struct Pass {
  /// Counts the passes, from 0.
  std::int64_t number = 0;
  /// For the shuffles that have no seed of their own. By default it is drawn at random.
  std::optional<std::uint64_t> seed = {};
  /// How many batches to leave out at the start.
  std::int64_t skip = 0;
};

/// A pass that has begun. Destroying it ends the pass, and waits for its background thread.
class BatchStream {
 public:
  BatchStream(BatchStream&&) noexcept;
  BatchStream& operator=(BatchStream&&) noexcept;
  ~BatchStream();

  /// Nothing once the pass is over. A batch has at least one sample.
  std::optional<Batch> next();

  /// For a range-based `for`.
  class Iterator {
   public:
    const Batch& operator*() const { return batch_; }
    Iterator& operator++();
    bool operator==(std::nullptr_t /*end*/) const { return cursor_ == nullptr; }

   private:
    friend BatchStream;
    std::shared_ptr<internal::Cursor> cursor_;
    Batch batch_;
  };
  Iterator begin();
  std::nullptr_t end() const { return nullptr; }

 private:
  friend class Dataset;
  explicit BatchStream(std::shared_ptr<internal::Cursor> cursor);

  std::shared_ptr<internal::Cursor> cursor_;
};

/// The options of Dataset::shuffle.
struct DatasetShuffleOptions {
  /// How many elements are held at a time to draw from. By default all.
  std::optional<std::int64_t> buffer_size = {};
  /// By default the pass's.
  std::optional<std::int64_t> seed = {};
  bool reshuffle_each_iteration = true;
};

/// The options of Dataset::batch and Dataset::bucket_by_length.
struct BatchOptions {
  /// Whether to leave out a last batch that is short.
  bool drop_remainder = false;
  /// "post" or "pre": the end at which sequences shorter than their batch's longest are padded.
  std::string padding = "post";
  /// What inputs are padded with. Targets and weights are padded with 0.
  double padding_value = 0.0;
};

/// A recipe for a stream of batches, which need not fit in memory. Every element is a `Batch`: a
/// single sample is a batch of one. A dataset never changes; each method returns a new one.
class Dataset {
 public:
  /// Gives the next batch, or nothing at the end.
  using Generator = std::function<std::optional<Batch>()>;

  /// No dataset at all.
  Dataset() = default;

  /// The samples along the first axis, one at a time. The tensors are shared, not copied.
  static Dataset from_tensor_slices(const Tensors& x, const Tensors& y = {},
                                    const Tensors& sample_weight = {});
  /// Samples that hold sequences of different lengths, which `batch` pads and masks.
  static Dataset from_ragged(const DatasetColumns& x, const DatasetColumns& y = {},
                             const DatasetColumns& sample_weight = {});
  /// Each pass calls `batch_at` with 0, 1, 2... until it gives nothing.
  static Dataset from_function(std::function<std::optional<Batch>(std::int64_t)> batch_at);
  /// Each pass calls `start` for a generator of its own. The pass has a seed, and a `skip` of 0.
  static Dataset from_generator(std::function<Generator(const Pass&)> start);

  /// Puts each element through `function`.
  Dataset map(std::function<Batch(Batch)> function) const;
  /// Gives the elements in a new order in each pass. Tensors and ragged vectors are not copied.
  Dataset shuffle(const DatasetShuffleOptions& options = {}) const;
  /// Regroups the samples. Sequences are padded to the longest of their batch, and carry a mask.
  Dataset batch(std::int64_t batch_size, const BatchOptions& options = {}) const;
  /// `batch`, among samples whose first inputs are of like length. Each boundary begins a bucket.
  Dataset bucket_by_length(std::vector<std::int64_t> boundaries, std::int64_t batch_size,
                           const BatchOptions& options = {}) const;
  /// `count` passes as one; by default without end.
  Dataset repeat(std::optional<std::int64_t> count = {}) const;
  /// The first `count` elements.
  Dataset take(std::int64_t count) const;
  /// All but the first `count` elements.
  Dataset skip(std::int64_t count) const;
  /// Runs all that comes before on a background thread, up to `count` elements ahead.
  Dataset prefetch(std::int64_t count = 2) const;

  /// False for a default-constructed one.
  bool defined() const { return source_ != nullptr; }
  /// False for samples that come one at a time because `batch` has not been called.
  bool is_batched() const;
  /// Whether a pass is known to have no end.
  bool is_endless() const;
  /// The number of elements in a pass, if it is known and finite.
  std::optional<std::int64_t> size() const;

  /// Begins a pass. Any number may be open at once.
  BatchStream open(const Pass& pass = {}) const;
  /// For a range-based `for` over `open()`.
  BatchStream::Iterator begin() const { return open().begin(); }
  std::nullptr_t end() const { return nullptr; }

 private:
  friend internal::DatasetAccess;
  explicit Dataset(std::shared_ptr<const internal::Source> source);

  std::shared_ptr<const internal::Source> source_;
};

}  // namespace cornu
