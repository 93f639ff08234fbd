#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include <cornu/framework/device.h>
#include <cornu/framework/path.h>
#include <cornu/framework/tensors.h>

namespace cornu {

/// Options of `Model::explain`. With none set, a model that has run reports what ran. Otherwise it
/// says what would.
struct ExplainOptions {
  /// It need not be present. By default, each layer's own.
  std::optional<Device> device = {};
  /// Data whose real shapes and masks decide. By default, the shapes of the model's inputs.
  Tensors inputs = {};
  /// By default true, as only training can rule a path out through dropout.
  std::optional<bool> training = {};
  /// By default the size that the model fixes, or else 32.
  std::optional<std::int64_t> batch_size = {};
  /// The path to suppose forced. By default, what `set_path` chose.
  std::optional<Path> path = {};
};

/// Which path each recurrent layer of a model takes, and why.
struct Explanation {
  /// How many batches took one path.
  struct BatchCount {
    Path path = Path::automatic;
    std::int64_t count = 0;
    friend bool operator==(const BatchCount&, const BatchCount&) = default;
  };

  /// What one layer does.
  struct Row {
    std::string layer = {};
    Device device = {};
    /// Where batches differ, the most general of their paths.
    Path path = Path::automatic;
    /// Why it is no faster path. Each names the Keras argument, or the mask, that is the cause.
    std::vector<std::string> reasons = {};
    /// How many batches took each path. Empty if the answer comes from shapes alone.
    std::vector<BatchCount> batches = {};
  };

  /// One for each recurrent layer. A Bidirectional has two if its directions differ.
  std::vector<Row> rows = {};
  /// What had to be assumed, in sentences.
  std::vector<std::string> assumptions = {};
};

///@{
/// A table of the rows, and then the assumptions. It ends with a newline.
std::string to_string(const Explanation& explanation);
std::ostream& operator<<(std::ostream& stream, const Explanation& explanation);
///@}

}  // namespace cornu
