#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/profiling.h>

namespace cornu::internal {

/// The ops that depend on some sources, in the order in which they ran. A tape records on the
/// thread that made it, from then until `differentiate`. Tapes nest.
class Tape {
 public:
  explicit Tape(const Tensors& sources);
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;
  ~Tape();

  /// Whether `tensor` is a source or was computed from one.
  bool follows(const Tensor& tensor) const;
  bool follows_any(const Tensors& tensors) const;
  bool has_source(const Tensor& tensor) const;
  void add(const std::shared_ptr<const Op>& op, const Tensors& inputs, const Tensors& outputs,
           const std::shared_ptr<SavedState>& saved);

  /// The sources' gradients, given that of `value`; undefined where zero. Frees records as it goes.
  Tensors differentiate(const Tensor& value, const Tensor& gradient);

 private:
  static constexpr int kNoSlot = -1;

  /// A value that has a gradient. An in-place op moves its tensor to a new slot.
  struct Slot {
    int index;
    std::uint64_t version;
  };
  struct Kept {
    Tensor tensor;
    std::uint64_t version;
  };
  struct Record {
    std::shared_ptr<const Op> op;
    Backward call;
    std::vector<int> input_slots, output_slots;
    std::vector<Kept> kept;
    ProfileOrigin origin;
  };

  int new_slot(const Tensor& tensor);
  int slot_of(const Tensor& tensor, std::string_view user) const;
  void stop_recording();
  static void propagate(Record& record, Tensors& gradients);

  std::unordered_map<std::uint64_t, Slot> slots_;  // By tensor id.
  int slot_count_ = 0;
  int source_slot_count_ = 0;
  std::vector<int> source_slots_;
  std::vector<Record> records_;
};

/// Whether a tape on this thread differentiates with respect to `tensor` itself.
bool is_source(const Tensor& tensor);
/// How many tapes are recording on this thread.
int open_tapes();

}  // namespace cornu::internal
