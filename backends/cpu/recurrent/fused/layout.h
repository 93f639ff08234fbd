#pragma once

#include <array>
#include <cstdint>

#include <cornu/backends/cpu/recurrent/fused/kernels/kernels.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::internal::cpu::fused {

/// Whether the cell is a GRU whose candidate's product reads r * h.
inline bool resets_before(const RecurrentSpec& spec) {
  return spec.cell == CellKind::gru && !spec.reset_after;
}

/// Neighbouring gates that share one product. Gates part company where they read different values
/// (each has its own dropout mask), or where a GRU's reset gate comes between them.
struct GateSpan {
  int first_gate = 0;
  int gate_count = 0;
  int block = 0;  ///< Where in the record the product goes, and its gradient is found.
  // The rest is for recurrent products.
  bool reads_reset_h = false;        ///< Its operand is r * h, and not h.
  bool stands_alone = false;         ///< It gets a bias of its own, and no input product.
  Equations then = Equations::none;  ///< What can be computed once it is done.
};

class GateSpans {
 public:
  const GateSpan* begin() const { return spans_.data(); }
  const GateSpan* end() const { return spans_.data() + size_; }
  int size() const { return size_; }

  /// Adds `span`, or with `by_gate` one for each of its gates.
  void add(const GateSpan& span, bool by_gate);

 private:
  std::array<GateSpan, 4> spans_;
  int size_ = 0;
};

/// The sizes of one direction's records, and the products that fill them.
struct Layout {
  Layout(const RecurrentCall& call, const RecurrentDirection& direction, std::int64_t lanes);

  std::int64_t features;
  std::int64_t units;
  std::int64_t block_strips;  ///< The vectors in a block.
  std::int64_t block_width;
  int gates;
  bool has_recurrent_bias;
  int gradient_blocks;  ///< How many blocks the backward pass fills.
  int previous_h_block;
  GateSpans input_spans;
  GateSpans recurrent_spans;

  std::int64_t column(int block) const { return block * block_width; }
  /// The block that a gate's recurrent product goes to.
  int recurrent_block(int gate) const {
    return has_recurrent_bias && gate == gates - 1 ? kGruResetBlock : gate;
  }
  std::int64_t record_width() const { return column(previous_h_block + 1); }
  /// The multiply-adds of one slot in the forward pass.
  std::int64_t slot_cost() const { return (features + units) * column(gates); }
};

}  // namespace cornu::internal::cpu::fused
