#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <cornu/framework/shape.h>

namespace cornu::test {

/// What a layer does with a mask over axis 1 of its inputs.
enum class MaskRole : std::uint8_t {
  passes,   ///< Its result has the mask, and the padding reaches no step that is kept.
  carries,  ///< Its result has the mask, though the padding counts.
  ends,     ///< Its result has no mask, and the padding does not reach it.
  drops,    ///< Its result has no mask, and it warns of that.
  makes,    ///< Its result has a mask although its input has none.
  none,     ///< Its input has no steps.
};

enum class Values : std::uint8_t {
  reals,
  ids,    ///< From 0 to 5.
  texts,  ///< Made of "a" and "b".
};

/// The checks that a layer is spared, each for a reason.
enum class Limit : std::uint8_t {
  none,
  inference_only,  ///< It refuses to train.
  stepwise,        ///< Its result jumps with its input, so rounding can change it by much.
  indices,         ///< Its result is integers, whatever the dtype policy.
};

struct Entry {
  std::string class_name;
  std::string options;        ///< Its config, as JSON less the outer braces.
  std::vector<Shape> inputs;  ///< These and `output` lack the batch axis.
  Shape output;
  MaskRole mask;
  Limit limit = Limit::none;
  Values values = Values::reals;
};

/// Each registered layer has at least one, or is inside one. A new layer needs a line there.
const std::vector<Entry>& entries();

}  // namespace cornu::test
