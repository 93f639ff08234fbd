#pragma once

#include <cstdint>

#include <cornu/framework/internal/kernel_kinds.h>

namespace cornu::internal::step {

// The words of a step program. Every value in one is a run of numbers for each row of the batch,
// and no row reads another. Truth is 1 or 0. Device code includes this file, so it stays plain.

enum class Code : std::uint8_t {
  // What an engine runs. First those that work element by element.
  copy,
  unary,
  binary,
  compare,
  select,        ///< a != 0 ? b : c
  multiply_add,  ///< a * b + c
  fold,          ///< Along the middle axis of a row that is read as (outer, count, inner).
  mix,           ///< out[j] = the sum of a[table[i]], for i from table[j] up to table[j + 1].
  product,       ///< a times a matrix, plus b if there is one.
  outer,         ///< Adds a's transpose times b, over all rows and steps, to a matrix's gradient.

  // The rest are in graphs only. Sources:
  input,     ///< This step of the sequence that is read.
  state,     ///< What the step before committed.
  row,       ///< An operand with values for each row, the same at every step.
  shared,    ///< An operand that all rows and steps share.
  constant,  ///< Its index holds the bits of a double.
  saved,     ///< A value of the forward pass.
  // Other names for values:
  slice,  ///< Its index is its first column.
  concatenate,
  stop_gradient,
  hold,  ///< A copy that is never simplified away.
  // Sinks:
  write,       ///< To this step of the sequence that is written.
  commit,      ///< To a state.
  accumulate,  ///< To the gradient of a `row` or `shared` operand.
  keep,        ///< For the backward pass.
};

constexpr bool is_elementwise(Code code) { return code <= Code::multiply_add; }
constexpr bool is_matrix_work(Code code) { return code == Code::product || code == Code::outer; }

/// The first three leave one value of each `count`; the running sums leave them all.
enum class Fold : std::uint8_t { sum, max, min, sum_so_far, sum_from_here };

/// The arrays that a pass works in. A slot is one step of one row.
enum class Area : std::uint8_t {
  none,
  input,   ///< The sequence that is read. Only `copy` touches it,
  output,  ///< and the one that is written.
  shared,  ///< One row for all: constants and shared operands.
  row,     ///< A row for each of the batch: states, row operands and sums of gradients.
  local,   ///< Scratch that is dead at each product, and at the end of a stage.
  slot,    ///< A row for each slot, from the first stage to the last.
  tape,    ///< A row for each slot, from the forward pass to the backward one.
};
inline constexpr int kAreaCount = static_cast<int>(Area::tape) + 1;

/// A product's result and addend begin at a multiple of this, and own the columns up to the next.
/// Each area ends with as many spare columns.
inline constexpr int kAlignment = 16;

struct Place {
  Area area = Area::none;
  bool repeats = false;  ///< One number stands for every column.
  int column = 0;
};

struct Instruction {
  Code code = Code::copy;
  /// A Unary, Binary, Comparison or Fold. For a product, whether its matrix is transposed.
  std::uint8_t kind = 0;
  int width = 0;  ///< Of the result; for `outer`, of b.
  Place out = {};
  Place in[3] = {};
  int index = 0;  ///< Which operand is the matrix, or where the table begins.
  int count = 0;  ///< For `fold`; otherwise the width of a.
  int inner = 0;
};

}  // namespace cornu::internal::step
