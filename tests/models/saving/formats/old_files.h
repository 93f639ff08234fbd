#pragma once

// Small files as Keras 2 writes them. Their JSON is written with single quotes.

#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cornu/framework/logging.h>
#include <cornu/models/model.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

std::string json(std::string text);

/// A node, for a call on the first result of the layer `name`.
std::string from(std::string_view name, std::string_view keywords = "");
std::string entry(std::string_view type, std::string_view name, std::string_view options = "",
                  std::string_view nodes = "");
std::string input_entry(std::string_view name, std::string_view sizes);
std::string sequential(const std::vector<std::string>& entries, std::string_view name = "stack",
                       std::string_view nodes = "");
/// Its input is the layer "x".
std::string functional(const std::vector<std::string>& entries, std::string_view output);

using Arrays = std::vector<std::pair<std::string, Tensor>>;

struct OldFile {
  /// Empty for a file of weights only.
  std::string model = {};
  std::vector<std::pair<std::string, Arrays>> layers = {};
  std::string version = "2.15.0";
  std::string backend = "tensorflow";
  std::string training = {};
  Tensors optimizer = {};

  std::string bytes() const;
  Model load() const;
  WeightsReport load_into(const Model& target, const LoadWeightsOptions& options = {}) const;
};

/// Arrays that are named by their numbers, as their names mean nothing.
Arrays arrays(const Tensors& values);
/// An HDF5 file in the layout that numbers its layers.
std::string numbered_file(const Arrays& arrays);
/// A `.keras` file.
std::string archive_of(std::string_view version, const std::string& config,
                       const std::string& weights);
Model load_bytes(const std::string& bytes);
/// `model`, once it has been through a file with this suffix.
Model converted(const Model& model, std::string_view suffix = ".keras");

::testing::AssertionResult has_weights(const Layer& layer, const Tensors& wanted);

/// Collects each test's warnings.
class Formats : public ::testing::Test {
 protected:
  Formats();
  ~Formats() override;

  std::string warnings;

 private:
  LogLevel level_ = log_level();
};

}  // namespace cornu::test
