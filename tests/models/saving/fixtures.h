#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

/// A compiled model of token ids, whose weights depend on `seed`.
Sequential tagger(int seed, const AnyOptimizer& optimizer = "adam");
Tensor tokens();
/// One step of the optimizer on `tokens`.
void train(const Model& model);
/// Dense layers of these sizes on three features, compiled.
Sequential dense_stack(const std::vector<int>& sizes, int seed = 1);

/// Copies of the weights, and then of the optimizer's variables.
Tensors state_of(const Model& model);
::testing::AssertionResult are_same(const Tensors& got, const Tensors& want);

/// A `.keras` file with `from` replaced by `to` in one member.
std::string edited_archive(const std::string& bytes, const std::string& member,
                           const std::string& from, const std::string& to);

/// Gives each test a folder, and collects its warnings.
class FileTest : public ::testing::Test {
 protected:
  FileTest();
  ~FileTest() override;

  ScratchFolder folder;
  std::vector<std::string> warnings;

 private:
  LogLevel level_ = log_level();
};

}  // namespace cornu::test
