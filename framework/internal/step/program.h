#pragma once

#include <cstdint>
#include <vector>

#include <cornu/framework/internal/step/instruction.h>

namespace cornu::internal::step {

struct Stage {
  std::vector<Instruction> instructions;
  int local_width = 0;
};

/// Where a state or an operand lies in its area.
struct Binding {
  int index;
  int column;
  int width;
};

/// One walk over the steps, with its buffers laid out. It does not depend on the batch size.
struct Pass {
  std::uint64_t id = 0;  ///< Unique for the life of the process.
  /// Only the loop reads and writes states, so the others may take any slots at once.
  Stage before, loop, after;
  int row_width = 0, slot_width = 0, tape_width = 0;
  /// The shared area, with its constants in place.
  std::vector<double> shared;
  std::vector<int> tables;
  std::vector<Binding> states, row_operands, shared_operands;
  /// In the row area, where they start as zeros. A shared operand's gradient is the sum over rows.
  std::vector<Binding> gradients;
  /// Roughly the multiply-adds of one slot.
  std::int64_t cost = 0;
};

/// Some rows of a tensor that the trace met. With no `rows`, the whole of it.
struct Piece {
  int source;
  int first_row = 0;
  int rows = 0;
};
/// How an operand is made: its pieces stand side by side. Empty for one that nothing reads.
using Recipe = std::vector<Piece>;

struct Program {
  Pass forward;
  /// It reads the gradient of the outputs, writes that of the inputs, and carries those of the
  /// states. Empty if no gradient was asked for.
  Pass backward;
  std::vector<Recipe> operands;
};

}  // namespace cornu::internal::step
