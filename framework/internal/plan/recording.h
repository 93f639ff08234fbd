#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include <cornu/framework/internal/plan/transcript.h>

namespace cornu::internal {

/// Hears of each kernel call on the thread whose context names it. The calls run as usual, so the
/// answer is there whether or not a plan comes of it.
class Recording {
 public:
  /// See PlanUse.
  explicit Recording(bool is_explicit) : is_explicit_(is_explicit) {}

  bool is_explicit() const { return is_explicit_; }
  bool is_abandoned() const { return !transcript_.refusal.empty(); }

  /// `x` is contiguous, and nothing else has its storage.
  void add_input(const Tensor& x);
  /// A tensor with the values of `y` that can be an output: it is copied unless it is the whole
  /// result of a call, and no other output.
  Tensor add_output(const Tensor& y);

  /// `storage` has just been allocated.
  void add_result(Storage& storage);
  /// See `plan_updates`.
  void add_state(Storage& storage);
  /// `step` has just run.
  void keep(std::unique_ptr<PlanStep> step);
  void host_read(Storage& storage);
  void depend_on(Storage& storage);
  void watch(const Revision& revision);
  /// Stops recording, and lets the rest of the call use the libraries.
  void abandon(std::string_view deed);

  /// By now the inputs and outputs must be the only tensors of the call that are left, each held
  /// once.
  Transcript finish() &&;

 private:
  std::size_t slot_of(Storage& storage);
  Transcript::Use use_of(View& view);
  bool has_kept_values() const;

  bool is_explicit_;
  Transcript transcript_;
  std::unordered_map<const Storage*, std::size_t> slots_;
  std::unordered_set<const void*> watched_;
};

}  // namespace cornu::internal
