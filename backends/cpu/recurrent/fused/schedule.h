#pragma once

#include <cstdint>
#include <span>

#include <cornu/backends/cpu/pool.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cpu::fused {

/// A call's mask, and the order in which one direction reads the steps.
class Reading {
 public:
  /// `mask` may be absent.
  Reading(const View& mask, std::int64_t rows, std::int64_t steps, bool reverse)
      : mask_(mask.as<const std::uint8_t>()), rows_(rows), steps_(steps), reverse_(reverse) {}
  Reading(const RecurrentCall& call, bool reverse)
      : Reading(call.mask, call.input.shape[0], call.input.shape[1], reverse) {}

  std::int64_t rows() const { return rows_; }
  std::int64_t steps() const { return steps_; }
  bool has_mask() const { return mask_ != nullptr; }

  std::int64_t first() const { return reverse_ ? steps_ - 1 : 0; }
  std::int64_t last() const { return reverse_ ? 0 : steps_ - 1; }
  /// The step read after `step`. After the last it is one that `contains` refuses.
  std::int64_t after(std::int64_t step) const { return reverse_ ? step - 1 : step + 1; }
  bool contains(std::int64_t step) const { return step >= 0 && step < steps_; }

  bool is_live(std::int64_t row, std::int64_t step) const {
    return mask_ == nullptr || mask_[row * steps_ + step] != 0;
  }
  std::int64_t live_steps(std::int64_t row) const;
  /// Of all rows.
  std::int64_t live_steps() const;

 private:
  const std::uint8_t* mask_;
  std::int64_t rows_;
  std::int64_t steps_;
  bool reverse_;
};

/// A step of a row that the mask keeps.
struct Slot {
  std::int64_t row;
  std::int64_t step;
};

/// Consecutive members of a group taking their next live step together, in consecutive slots.
struct Band {
  std::int64_t first_slot;
  std::int64_t first_member;
  std::int64_t size;
};

inline constexpr std::int64_t kMaxBandSize = 72;

/// Rows that one thread takes through the whole sequence.
struct RowGroup {
  /// The longest first, so that those still running are always the first ones.
  std::span<const std::int64_t> members;
  /// In the order of the forward pass, which is also that of their slots.
  std::span<const Band> bands;

  /// Whether `band` is the first live step of its members.
  bool begins_with(const Band& band) const {
    return band.first_slot - bands.front().first_slot == band.first_member;
  }
};

/// The live steps of one direction. Masked steps have no slot, and so cost nothing.
struct Schedule {
  std::span<const RowGroup> groups;
  std::span<const Slot> slots;
  Buffer memory;  ///< Of all the lists. Its size does not depend on the mask.

  std::int64_t slot_count() const { return static_cast<std::int64_t>(slots.size()); }
};

/// Deals the rows into groups of nearly equal work.
Schedule make_schedule(const Reading& reading, std::int64_t group_count);

}  // namespace cornu::internal::cpu::fused
