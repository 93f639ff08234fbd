#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <cornu/framework/internal/packed_cache.h>
#include <cornu/framework/internal/recurrent_call.h>

namespace cornu::test {

enum class MaskKind : std::uint8_t { none, right, left, holes, all_masked };

/// The options and sizes of a recurrent call.
struct CallSetup {
  internal::RecurrentSpec spec;
  std::int64_t rows = 3;
  std::int64_t steps = 4;
  std::int64_t features = 5;
  int directions = 1;
  bool reverse = false;  ///< Of the first direction. The second runs against it.
  MaskKind mask = MaskKind::none;
  bool bias = true;
  bool initial_states = true;
  int input_dropout_masks = 0;
  bool recurrent_dropout = false;
  int seed = 1;
};

std::string to_string(const CallSetup& setup);

struct Array {
  Shape shape;
  std::vector<double> values;
};

/// Named as the fields of a call, with the direction after them: "input", "kernel0", "output1".
using Arrays = std::map<std::string, Array>;

/// Uniform values within `scale` of zero, which float32 holds exactly.
Array random_array(const Shape& shape, double scale, int seed);

/// A call with random values. Whatever must reach nothing is NaN.
struct Problem {
  explicit Problem(const CallSetup& options);

  bool is_live(std::int64_t row, std::int64_t step) const {
    return mask.empty() || mask[row * setup.steps + step] != 0;
  }
  bool is_reverse(int direction) const { return setup.reverse != (direction == 1); }

  CallSetup setup;
  std::vector<std::uint8_t> mask;
  Arrays sources;  ///< What has a gradient.
  Arrays dropout;
  Arrays output_gradients;
};

struct Results {
  Arrays outputs;
  Arrays gradients;
};

/// Makes calls to the CPU backend. Sources keep their addresses from one call to the next.
class Runner {
 public:
  Runner(Path path, DType dtype) : path_(path), dtype_(dtype) {}

  Results run(const Problem& problem);

  bool differentiates = true;
  std::set<std::string> unwanted_gradients;
  internal::PackedCache* cache = nullptr;  ///< For the kernels.
  std::uint64_t version = 0;

 private:
  internal::View view(const Arrays& arrays, const std::string& name, const std::string& role = "");
  /// One direction's part of a tensor that holds both, and a gap.
  internal::View interleaved(const Arrays& arrays, const std::string& name, int direction,
                             const std::string& role);

  Path path_;
  DType dtype_;
  std::map<std::string, std::vector<double>> memory_;
};

}  // namespace cornu::test
