#include <gtest/gtest.h>

#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/layers/preprocessing/text_vectorization.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/program.h>

extern const char* const cornu_cli_path;

namespace cornu::test {
namespace {

class Tables : public ::testing::Test {
 protected:
  /// Each pair of features gives the first plus ten times the second.
  void save_adder(const Shape& input) const {
    const Sequential model{Input(input), Dense(1, {.use_bias = false})};
    model.set_weights(Tensor({1, 10}, {2, 1}));
    model.compile({.loss = "mae"});
    model.save(folder / "m.keras");
  }
  Outcome run(const std::vector<std::string>& arguments) const {
    return run_program(cornu_cli_path, arguments, folder.path());
  }
  Outcome predict(const std::string& input) const {
    return run({"predict", "m.keras", "--input", input, "--output", "y.csv"});
  }

  ScratchFolder folder;
};

TEST_F(Tables, AreReadInTheShapeOfTheInputAndWrittenFlat) {
  save_adder({kAnySize, 2});
  write_file(folder / "x.CSV", "a;b;c;d\r\n0,5;1;2;3\r\n4;5;6;7\r\n");
  ASSERT_TRUE(succeeded(predict("x.CSV")));
  EXPECT_EQ(read_file(folder / "y.csv"), "10.5,32\n54,76\n");
}

TEST_F(Tables, GiveInputsTargetsAndWeightsByColumn) {
  save_adder({2});
  write_file(folder / "t.csv", "day,a,b,y,w\nMon,1,2,22,1\nTue,3,4,45,3\n");
  const Outcome outcome = run({"evaluate", "m.keras", "--input", "t.csv:a,3", "--target", "t.csv:y",
                               "--sample-weight", "t.csv:w"});
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(mentions(outcome.out, {"loss: 3.5"}));
  EXPECT_TRUE(refused(predict("t.csv"), 1, {"t.csv", "line 2, column 1"}));
  EXPECT_TRUE(refused(predict("t.csv:a,z"), 1, {"no column \"z\""}));
}

TEST_F(Tables, HoldStringsForAModelThatTakesOrGivesThem) {
  const std::vector<std::string> tokens = {"a", "b"};
  Sequential({Input({}, DType::string), TextVectorization({.vocabulary = tokens}),
              StringLookup({.mask_token = "", .vocabulary = tokens, .invert = true})})
      .save(folder / "m.keras");
  write_file(folder / "x.csv", "id,text\n1,\"B, a!\"\n2,c\n");
  ASSERT_TRUE(succeeded(predict("x.csv:text")));
  EXPECT_EQ(read_file(folder / "y.csv"), "b,a\n[UNK],\"\"\n");
}

}  // namespace
}  // namespace cornu::test
