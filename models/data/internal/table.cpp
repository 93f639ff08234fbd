#include <algorithm>
#include <numeric>

#include <cornu/models/data/internal/source.h>

namespace cornu {

using namespace internal;

namespace {

std::vector<std::int64_t> counting(std::int64_t first, std::int64_t count) {
  std::vector<std::int64_t> positions(count);
  std::iota(positions.begin(), positions.end(), first);
  return positions;
}

std::vector<std::int64_t> order_of(const Table& table, const PassKey& pass) {
  return table.order ? table.order(pass) : counting(0, table.size);
}

class TableCursor final : public Cursor {
 public:
  TableCursor(const Table& table, const Grouping& grouping, const PassKey& pass)
      : table_(table), grouping_(grouping), batches_(grouping.batches_of(table.size)) {
    if (table.order) order_ = table.order(pass);
  }

  std::optional<Batch> next() override {
    if (given_ == batches_) return std::nullopt;
    const std::int64_t first = given_++ * grouping_.size;
    const std::int64_t count = std::min(grouping_.size, table_.size - first);
    if (!table_.order) return table_.rows(counting(first, count), grouping_.padding);
    return table_.rows(Positions(order_).subspan(first, count), grouping_.padding);
  }
  void skip(std::int64_t count) override { given_ += std::min(count, batches_ - given_); }

 private:
  Table table_;
  Grouping grouping_;
  std::vector<std::int64_t> order_;
  std::int64_t batches_;
  std::int64_t given_ = 0;
};

/// Tensors with as many rows as the columns have, to be checked as a batch is.
Tensors outline_of(const DatasetColumns& columns) {
  Tensors outline;
  for (const detail::Column& column : columns) {
    if (!column.ragged) {
      outline.push_back(column.dense);
    } else {
      outline.push_back(
          Tensor::from_pointer(column.ragged->starts().data(), {column.ragged->size()}));
    }
  }
  return outline;
}

Tensors rows_of(const DatasetColumns& columns, Positions positions, const Padding& padding) {
  Tensors rows;
  for (const detail::Column& column : columns) {
    rows.push_back(column.ragged ? pick_rows(*column.ragged, positions, padding)
                                 : pick_rows(column.dense, positions));
  }
  return rows;
}

}  // namespace

ShuffleDraws::ShuffleDraws(const DatasetShuffleOptions& options, const PassKey& pass) {
  // An order that is to stay the same cannot rest on the pass's seed, which may change.
  const bool varies = options.reshuffle_each_iteration;
  state_ = options.seed ? static_cast<std::uint64_t>(*options.seed) : varies ? pass.seed : 0;
  state_ = next() ^ static_cast<std::uint64_t>(varies ? pass.number : 0);
  state_ = next();
}

// SplitMix64.
std::uint64_t ShuffleDraws::next() {
  std::uint64_t x = state_ += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

std::int64_t ShuffleDraws::below(std::int64_t count) {
  return static_cast<std::int64_t>(next() % static_cast<std::uint64_t>(count));
}

Table internal::shuffled(const Table& table, const DatasetShuffleOptions& options) {
  return {table.size, table.rows, [table, options](const PassKey& pass) {
            std::vector<std::int64_t> order = order_of(table, pass);
            ShuffleDraws draws(options, pass);
            const std::int64_t reach = options.buffer_size.value_or(table.size);
            for (std::int64_t i = 0; i < table.size; ++i) {
              std::swap(order[i], order[i + draws.below(std::min(reach, table.size - i))]);
            }
            return order;
          }};
}

Table internal::sliced(const Table& table, std::int64_t first, std::int64_t count) {
  first = std::min(first, table.size);
  count = std::min(count, table.size - first);
  return {count, table.rows, [table, first, count](const PassKey& pass) {
            if (!table.order) return counting(first, count);
            const std::vector<std::int64_t> order = table.order(pass);
            return std::vector(order.begin() + first, order.begin() + first + count);
          }};
}

Dataset internal::dataset_of(const Table& table, const std::optional<Grouping>& grouping) {
  const Grouping groups = grouping.value_or(Grouping());
  return DatasetAccess::make(
      {{.size = groups.batches_of(table.size), .batched = grouping.has_value()},
       [table, groups](const PassKey& pass) {
         return std::make_unique<TableCursor>(table, groups, pass);
       },
       grouping ? std::nullopt : std::optional(table)});
}

Dataset Dataset::from_tensor_slices(const Tensors& x, const Tensors& y,
                                    const Tensors& sample_weight) {
  const Batch all{x, y, sample_weight};
  return dataset_of({all.size(), [all](Positions positions, const Padding& /*padding*/) {
                       Batch batch = all;
                       for (Tensors* part : {&batch.x, &batch.y, &batch.sample_weight}) {
                         for (Tensor& array : *part) array = pick_rows(array, positions);
                       }
                       return batch;
                     }});
}

Dataset Dataset::from_ragged(const DatasetColumns& x, const DatasetColumns& y,
                             const DatasetColumns& sample_weight) {
  const std::int64_t samples =
      Batch{outline_of(x), outline_of(y), outline_of(sample_weight)}.size();
  // Shared, as each later stage and each pass copies the table.
  const auto all =
      std::make_shared<const std::vector<DatasetColumns>>(std::vector{x, y, sample_weight});
  return dataset_of({samples, [all](Positions positions, const Padding& padding) {
                       return Batch{rows_of((*all)[0], positions, padding),
                                    rows_of((*all)[1], positions, padding.with_zeros()),
                                    rows_of((*all)[2], positions, padding.with_zeros())};
                     }});
}

}  // namespace cornu
