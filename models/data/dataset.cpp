#include <cornu/models/data/dataset.h>

#include <algorithm>
#include <deque>
#include <limits>
#include <utility>

#include <cornu/framework/internal/keyed_draws.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/models/data/internal/source.h>

namespace cornu {

using namespace internal;

namespace {

using CursorPointer = std::unique_ptr<Cursor>;
using SourcePointer = std::shared_ptr<const Source>;

constexpr std::int64_t kUnbounded = std::numeric_limits<std::int64_t>::max();

void require_at_least(std::int64_t least, std::int64_t value, std::string_view name) {
  if (value < least) fail("{} must be at least {}, but is {}.", name, least, value);
}

/// Checks what a user's function gave.
void require_samples(const Batch& batch, std::string_view maker) {
  try {
    if (batch.size() == 0) fail("A batch needs at least one sample, but has none.");
  } catch (Error& error) {
    error.add_context(maker);
    throw;
  }
}

/// Makes call number `index` of a pass to a user's function.
template <class Call>
auto call_in(const PassKey& pass, std::uint64_t index, const Call& call) {
  if (!pass.stage) return call();
  KeyedDraws draws({pass.seed, static_cast<std::uint64_t>(pass.number), *pass.stage, index});
  return call();
}

class GeneratorCursor final : public Cursor {
 public:
  GeneratorCursor(const std::function<Dataset::Generator(const Pass&)>& start, const PassKey& pass)
      : pass_(pass), generator_(call_in(pass, 0, [&] {
          return start({pass.number, pass.seed});
        })) {}

  std::optional<Batch> next() override {
    std::optional<Batch> batch = generator_ ? call_in(pass_, ++calls_, generator_) : std::nullopt;
    if (batch) {
      require_samples(*batch, "The dataset's function");
    } else {
      generator_ = nullptr;
    }
    return batch;
  }

 private:
  PassKey pass_;
  std::uint64_t calls_ = 0;
  Dataset::Generator generator_;
};

class MapCursor final : public Cursor {
 public:
  MapCursor(const Source& source, std::function<Batch(Batch)> function, PassKey pass)
      : pass_(pass), function_(std::move(function)), batched_(source.extent.batched) {
    if (pass.stage) ++*pass.stage;
    inner_ = source.open(pass);
  }

  std::optional<Batch> next() override {
    std::optional<Batch> given = inner_->next();
    if (!given) return std::nullopt;
    Batch batch = call_in(pass_, index_++, [&] { return function_(std::move(*given)); });
    require_samples(batch, "The function given to map");
    if (!batched_ && batch.size() != 1) {
      fail<ShapeError>(
          "Before batch, map must turn one sample into one, but gave {}. Keep the first axis, of "
          "size 1.",
          batch.size());
    }
    return batch;
  }
  void skip(std::int64_t count) override {
    index_ += count;
    inner_->skip(count);
  }

 private:
  PassKey pass_;
  std::uint64_t index_ = 0;
  CursorPointer inner_;
  std::function<Batch(Batch)> function_;
  bool batched_;
};

class ShuffleCursor final : public Cursor {
 public:
  ShuffleCursor(CursorPointer inner, const DatasetShuffleOptions& options, const PassKey& pass)
      : inner_(std::move(inner)),
        draws_(options, pass),
        capacity_(options.buffer_size.value_or(kUnbounded)) {}

  std::optional<Batch> next() override {
    while (std::ssize(held_) < capacity_) {
      std::optional<Batch> batch = inner_->next();
      if (!batch) break;
      held_.push_back(std::move(*batch));
    }
    if (held_.empty()) return std::nullopt;
    std::swap(held_.front(), held_[draws_.below(std::ssize(held_))]);
    Batch batch = std::move(held_.front());
    held_.pop_front();
    return batch;
  }

 private:
  CursorPointer inner_;
  ShuffleDraws draws_;
  std::int64_t capacity_;
  std::deque<Batch> held_;
};

/// Regroups samples, each among those of its bucket. With no boundaries there is one bucket.
class GroupCursor final : public Cursor {
 public:
  GroupCursor(CursorPointer inner, std::vector<std::int64_t> boundaries, const Grouping& grouping)
      : inner_(std::move(inner)),
        boundaries_(std::move(boundaries)),
        grouping_(grouping),
        buckets_(boundaries_.size() + 1) {}

  std::optional<Batch> next() override {
    while (used_ < available_ || fetch()) {
      Bucket& bucket = buckets_[bucket_of(current_)];
      const std::int64_t count = std::min(available_ - used_, grouping_.size - bucket.samples);
      bucket.parts.push_back(count == available_ ? current_
                                                 : slice_batch(current_, used_, used_ + count));
      used_ += count;
      bucket.samples += count;
      if (bucket.samples == grouping_.size) return emptied(bucket);
    }
    for (Bucket& bucket : buckets_) {
      if (bucket.samples > 0 && !grouping_.drop_remainder) return emptied(bucket);
    }
    return std::nullopt;
  }

 private:
  struct Bucket {
    std::vector<Batch> parts;
    std::int64_t samples = 0;
  };

  bool fetch() {
    std::optional<Batch> batch = inner_->next();
    if (!batch) return false;
    current_ = std::move(*batch);
    available_ = current_.size();
    used_ = 0;
    return true;
  }

  std::size_t bucket_of(const Batch& batch) const {
    if (boundaries_.empty()) return 0;
    const Shape& shape = batch.x.front().shape();
    if (shape.rank() < 2) {
      fail<ShapeError>(
          "bucket_by_length needs a first input of shape (samples, steps, ...), but got {}. Turn "
          "text into tokens with map first.",
          shape);
    }
    return std::upper_bound(boundaries_.begin(), boundaries_.end(), shape[1]) - boundaries_.begin();
  }

  Batch emptied(Bucket& bucket) const {
    return join_batches(std::exchange(bucket, {}).parts, grouping_.padding);
  }

  CursorPointer inner_;
  std::vector<std::int64_t> boundaries_;
  Grouping grouping_;
  std::vector<Bucket> buckets_;
  Batch current_;
  std::int64_t available_ = 0, used_ = 0;
};

class RepeatCursor final : public Cursor {
 public:
  RepeatCursor(SourcePointer source, std::optional<std::int64_t> count, const PassKey& pass)
      : source_(std::move(source)), rounds_(count.value_or(kUnbounded)), pass_(pass) {
    // Each round is a pass of the source, with a number that no round of another pass has.
    first_number_ = static_cast<std::uint64_t>(pass.number) * count.value_or(std::int64_t{1} << 32);
  }

  std::optional<Batch> next() override {
    if (inner_) {
      if (std::optional<Batch> batch = inner_->next()) return batch;
    }
    if (!begin_round()) return std::nullopt;
    std::optional<Batch> batch = inner_->next();
    if (!batch) round_ = rounds_;  // Repeating nothing would never end.
    return batch;
  }

  void skip(std::int64_t count) override {
    const std::int64_t size = source_->extent.size.value_or(0);
    if (inner_ || size == 0) return Cursor::skip(count);
    round_ += std::min(count / size, rounds_ - round_);
    if (begin_round()) inner_->skip(count % size);
  }

 private:
  bool begin_round() {
    if (round_ == rounds_) return false;
    inner_ = nullptr;
    pass_.number = static_cast<std::int64_t>(first_number_ + round_++);
    inner_ = source_->open(pass_);
    return true;
  }

  SourcePointer source_;
  std::int64_t rounds_;
  PassKey pass_;
  std::uint64_t first_number_ = 0;
  std::int64_t round_ = 0;
  CursorPointer inner_;
};

class TakeCursor final : public Cursor {
 public:
  TakeCursor(CursorPointer inner, std::int64_t count) : inner_(std::move(inner)), left_(count) {}

  std::optional<Batch> next() override {
    if (left_ == 0) return std::nullopt;
    --left_;
    return inner_->next();
  }
  void skip(std::int64_t count) override {
    count = std::min(count, left_);
    left_ -= count;
    inner_->skip(count);
  }

 private:
  CursorPointer inner_;
  std::int64_t left_;
};

Dataset grouped(const SourcePointer& source, std::vector<std::int64_t> boundaries,
                std::int64_t batch_size, const BatchOptions& options) {
  require_at_least(1, batch_size, "batch_size");
  const Grouping grouping{batch_size,
                          options.drop_remainder,
                          {means_pre(options.padding, "padding"), options.padding_value, 1}};
  if (source->table && boundaries.empty()) return dataset_of(*source->table, grouping);
  const Extent& before = source->extent;
  Extent extent{.endless = before.endless};
  if (before.size && !before.batched && boundaries.empty()) {
    extent.size = grouping.batches_of(*before.size);
  }
  return DatasetAccess::make(
      {extent, [source, grouping, boundaries = std::move(boundaries)](const PassKey& pass) {
         return std::make_unique<GroupCursor>(source->open(pass), boundaries, grouping);
       }});
}

}  // namespace

BatchStream::BatchStream(std::shared_ptr<Cursor> cursor) : cursor_(std::move(cursor)) {}
BatchStream::BatchStream(BatchStream&&) noexcept = default;
BatchStream& BatchStream::operator=(BatchStream&&) noexcept = default;
BatchStream::~BatchStream() = default;

std::optional<Batch> BatchStream::next() { return cursor_ ? cursor_->next() : std::nullopt; }

BatchStream::Iterator BatchStream::begin() {
  Iterator first;
  first.cursor_ = cursor_;
  return ++first;
}

BatchStream::Iterator& BatchStream::Iterator::operator++() {
  std::optional<Batch> batch = cursor_ ? cursor_->next() : std::nullopt;
  if (!batch) cursor_ = nullptr;
  batch_ = std::move(batch).value_or(Batch());
  return *this;
}

const SourcePointer& DatasetAccess::source(const Dataset& dataset) {
  if (!dataset.defined()) fail<StateError>("A Dataset is undefined: it was never given a source.");
  return dataset.source_;
}

Dataset internal::repeatable(const Dataset& dataset) {
  if (!dataset.defined() || DatasetAccess::source(dataset)->table) return dataset;
  const SourcePointer& source = DatasetAccess::source(dataset);
  return DatasetAccess::make({source->extent, [source](const PassKey& pass) {
                                return source->open({pass.number, pass.seed, 0});
                              }});
}

Dataset::Dataset(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

Dataset Dataset::from_function(std::function<std::optional<Batch>(std::int64_t)> batch_at) {
  if (!batch_at) fail("from_function needs a function, but got an empty one.");
  // Shared, so that a function with state of its own keeps it from pass to pass.
  return from_generator([function = std::make_shared<decltype(batch_at)>(std::move(batch_at))](
                            const Pass& /*pass*/) -> Generator {
    return [function, index = std::int64_t{0}]() mutable { return (*function)(index++); };
  });
}

Dataset Dataset::from_generator(std::function<Generator(const Pass&)> start) {
  if (!start) fail("from_generator needs a function, but got an empty one.");
  return DatasetAccess::make({{}, [start = std::move(start)](const PassKey& pass) {
                                return std::make_unique<GeneratorCursor>(start, pass);
                              }});
}

Dataset Dataset::map(std::function<Batch(Batch)> function) const {
  if (!function) fail("map needs a function, but got an empty one.");
  const SourcePointer& source = DatasetAccess::source(*this);
  return DatasetAccess::make(
      {source->extent, [source, function = std::move(function)](const PassKey& pass) {
         return std::make_unique<MapCursor>(*source, function, pass);
       }});
}

Dataset Dataset::shuffle(const DatasetShuffleOptions& options) const {
  require_at_least(1, options.buffer_size.value_or(1), "buffer_size");
  const SourcePointer& source = DatasetAccess::source(*this);
  if (source->table) return dataset_of(shuffled(*source->table, options));
  if (is_endless() && !options.buffer_size) {
    fail("shuffle cannot hold all of an endless dataset. Give a buffer_size, or shuffle first.");
  }
  return DatasetAccess::make({source->extent, [source, options](const PassKey& pass) {
                                return std::make_unique<ShuffleCursor>(source->open(pass), options,
                                                                       pass);
                              }});
}

Dataset Dataset::batch(std::int64_t batch_size, const BatchOptions& options) const {
  return grouped(DatasetAccess::source(*this), {}, batch_size, options);
}

Dataset Dataset::bucket_by_length(std::vector<std::int64_t> boundaries, std::int64_t batch_size,
                                  const BatchOptions& options) const {
  const auto fault = std::adjacent_find(boundaries.begin(), boundaries.end(), std::greater_equal());
  if (fault != boundaries.end()) {
    fail("The boundaries of buckets must increase, but {} follows {}.", fault[1], fault[0]);
  }
  return grouped(DatasetAccess::source(*this), std::move(boundaries), batch_size, options);
}

Dataset Dataset::repeat(std::optional<std::int64_t> count) const {
  require_at_least(0, count.value_or(0), "The count of repeat");
  const SourcePointer& source = DatasetAccess::source(*this);
  const Extent& once = source->extent;
  Extent extent{.batched = once.batched};
  if (count == 0 || once.size == 0) {
    extent.size = 0;
  } else if (!count || once.endless) {
    extent.endless = true;
  } else if (once.size && *once.size <= kUnbounded / *count) {
    extent.size = *once.size * *count;
  }
  return DatasetAccess::make({extent, [source, count](const PassKey& pass) {
                                return std::make_unique<RepeatCursor>(source, count, pass);
                              }});
}

Dataset Dataset::take(std::int64_t count) const {
  require_at_least(0, count, "The count of take");
  const SourcePointer& source = DatasetAccess::source(*this);
  if (source->table) return dataset_of(sliced(*source->table, 0, count));
  Extent extent{.batched = is_batched()};
  if (size() || is_endless()) extent.size = std::min(count, size().value_or(count));
  return DatasetAccess::make({extent, [source, count](const PassKey& pass) {
                                return std::make_unique<TakeCursor>(source->open(pass), count);
                              }});
}

Dataset Dataset::skip(std::int64_t count) const {
  require_at_least(0, count, "The count of skip");
  const SourcePointer& source = DatasetAccess::source(*this);
  if (source->table) return dataset_of(sliced(*source->table, count, kUnbounded));
  Extent extent = source->extent;
  if (extent.size) extent.size = std::max<std::int64_t>(*extent.size - count, 0);
  return DatasetAccess::make({extent, [source, count](const PassKey& pass) {
                                CursorPointer cursor = source->open(pass);
                                cursor->skip(count);
                                return cursor;
                              }});
}

Dataset Dataset::prefetch(std::int64_t count) const {
  require_at_least(1, count, "The count of prefetch");
  const SourcePointer& source = DatasetAccess::source(*this);
  return DatasetAccess::make({source->extent, [source, count](const PassKey& pass) {
                                return prefetching(source->open(pass), count);
                              }});
}

bool Dataset::is_batched() const { return DatasetAccess::source(*this)->extent.batched; }

bool Dataset::is_endless() const { return DatasetAccess::source(*this)->extent.endless; }

std::optional<std::int64_t> Dataset::size() const {
  return DatasetAccess::source(*this)->extent.size;
}

BatchStream Dataset::open(const Pass& pass) const {
  require_at_least(0, pass.number, "The number of a pass");
  require_at_least(0, pass.skip, "The skip of a pass");
  const SourcePointer& source = DatasetAccess::source(*this);
  const auto drawn_seed = [] {
    const RandomKey key = next_key({});
    return key.seed ^ (key.step * 0xd1342543de82ef95);
  };
  CursorPointer cursor = source->open({pass.number, pass.seed ? *pass.seed : drawn_seed()});
  if (pass.skip > 0) cursor->skip(pass.skip);
  return BatchStream(std::move(cursor));
}

}  // namespace cornu
