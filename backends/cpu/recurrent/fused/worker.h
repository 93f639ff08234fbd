#pragma once

#include <algorithm>
#include <cstdint>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/recurrent/fused/kernels/lookahead.h>
#include <cornu/backends/cpu/recurrent/fused/sweep.h>

namespace cornu::internal::cpu::fused {

/// Makes the products of one thread's share of a pass, and meanwhile fetches the slots that come
/// next. While it lives, the thread treats subnormal numbers as zero.
template <class T>
class Worker {
 public:
  /// With several `column_parts`, it shares large products with other threads.
  explicit Worker(const Sweep<T>& sweep, std::int64_t column_parts = 1)
      : sweep_(sweep), column_parts_(column_parts), looks_ahead_(outgrows_cache(sweep)) {}

  /// Names the slots that come after the next `work` multiply-adds, if there are such slots. Their
  /// records are fetched, and their rows of up to two sequences, which may be absent.
  void expect(std::int64_t first, std::int64_t count, std::int64_t work,
              const Rows<const T>& inputs, const Rows<const T>& outputs) {
    if (!looks_ahead_) return;
    const std::int64_t last = std::min(first + count, sweep_.schedule.slot_count());
    first = std::max<std::int64_t>(first, 0);
    lookahead_.clear();
    if (first >= last) return;
    const auto add_rows = [&](const Rows<const T>& sequence, std::int64_t width) {
      if (!sequence.present()) return;
      for (const Slot& slot : sweep_.schedule.slots.subspan(first, last - first)) {
        lookahead_.add(sequence.at(slot.row, slot.step), width * sizeof(T));
      }
    };
    if (sweep_.records.data != nullptr) {
      lookahead_.add(sweep_.records.row(first), (last - first) * sweep_.records.pitch * sizeof(T));
    }
    add_rows(outputs, sweep_.layout.units);
    add_rows(inputs, sweep_.layout.features);
    lookahead_.spread_over(work);
  }

  void multiply(Product<T> product) {
    const std::int64_t parts = column_parts_ == 1 ? 1 : parts_of(product);
    if (parts == 1) {
      product.lookahead = looks_ahead_ ? &lookahead_ : nullptr;
      return sweep_.kernels.multiply(product);
    }
    parallel_tasks(parts, [&](std::int64_t part) {
      sweep_.kernels.multiply(columns_of(product, part_begin(product.strips, parts, part),
                                         part_begin(product.strips, parts, part + 1)));
    });
  }

 private:
  static bool outgrows_cache(const Sweep<T>& sweep) {
    constexpr std::int64_t kCachedElements = (1 << 20) / sizeof(T);
    const std::int64_t width = sweep.layout.features + sweep.layout.units + sweep.records.pitch;
    return sweep.schedule.slot_count() * width > kCachedElements;
  }

  std::int64_t parts_of(const Product<T>& product) const {
    const std::int64_t weights = product.depth * product.strips * sweep_.kernels.lanes;
    return std::clamp<std::int64_t>(product_cost(product.rows, weights) / kWorkPerPart, 1,
                                    std::min(column_parts_, product.strips));
  }

  Product<T> columns_of(Product<T> product, std::int64_t first, std::int64_t last) const {
    const std::int64_t column = first * sweep_.kernels.lanes;
    product.strips = last - first;
    product.right = product.right.from(first);
    if (product.addend.data != nullptr) product.addend = product.addend.from(0, column);
    product.out = product.out.from(0, column);
    return product;
  }

  const Sweep<T>& sweep_;
  const std::int64_t column_parts_;
  const bool looks_ahead_;
  const FlushSubnormals flush_;
  Lookahead lookahead_;
};

}  // namespace cornu::internal::cpu::fused
