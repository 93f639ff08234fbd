#pragma once

// What a Dataset is made of: a chain of sources, each of which opens a cursor for each pass.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include <cornu/models/data/dataset.h>
#include <cornu/models/data/internal/rows.h>

namespace cornu::internal {

/// All that the order of a pass may depend on.
struct PassKey {
  std::int64_t number = 0;
  std::uint64_t seed = 0;
  /// In a dataset that is `repeatable`: how many of the user's functions come after this stage.
  std::optional<std::uint64_t> stage = {};
};

class Cursor {
 public:
  virtual ~Cursor() = default;

  /// Nothing at the end, however often it is asked.
  virtual std::optional<Batch> next() = 0;
  /// Leaves out `count` elements, with as little work as it can.
  virtual void skip(std::int64_t count) {
    while (count > 0 && next()) --count;
  }
};

/// What is known of a pass before it is made.
struct Extent {
  std::optional<std::int64_t> size = {};
  bool endless = false;
  /// If not, each element is one sample.
  bool batched = true;
};

/// How samples become batches.
struct Grouping {
  std::int64_t size = 1;
  bool drop_remainder = false;
  Padding padding = {};

  std::int64_t batches_of(std::int64_t samples) const {
    return samples / size + (!drop_remainder && samples % size != 0 ? 1 : 0);
  }
};

/// Samples that can be read in any order.
struct Table {
  std::int64_t size = 0;
  std::function<Batch(Positions, const Padding&)> rows;
  /// Which of the rows a pass gives, in order. If there is none, all in turn.
  std::function<std::vector<std::int64_t>(const PassKey&)> order = {};
};

class Source {
 public:
  Extent extent;
  std::function<std::unique_ptr<Cursor>(const PassKey&)> open;
  /// There while the elements are a table's single samples. Shuffling and batching those is then
  /// work on their positions alone.
  std::optional<Table> table = {};
};

struct DatasetAccess {
  static Dataset make(Source source) {
    return Dataset(std::make_shared<const Source>(std::move(source)));
  }
  /// Throws if there is none.
  static const std::shared_ptr<const Source>& source(const Dataset& dataset);
};

/// `dataset`, but what its functions draw at random depends on the pass and the element alone, so
/// that neither skipping nor reading ahead changes it.
Dataset repeatable(const Dataset& dataset);

/// The table's samples, one at a time or grouped.
Dataset dataset_of(const Table& table, const std::optional<Grouping>& grouping = {});

/// The random choices of one shuffle in one pass. They are the same on every platform.
class ShuffleDraws {
 public:
  ShuffleDraws(const DatasetShuffleOptions& options, const PassKey& pass);
  /// In [0, count).
  std::int64_t below(std::int64_t count);

 private:
  std::uint64_t next();

  std::uint64_t state_ = 0;
};

/// `table` as `Dataset::shuffle` leaves it.
Table shuffled(const Table& table, const DatasetShuffleOptions& options);
/// `count` of its samples, from `first` on, as far as it has them.
Table sliced(const Table& table, std::int64_t first, std::int64_t count);

/// Reads `inner` on a thread of its own, at most `count` elements ahead.
std::unique_ptr<Cursor> prefetching(std::unique_ptr<Cursor> inner, std::int64_t count);

}  // namespace cornu::internal
