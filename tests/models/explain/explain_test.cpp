#include <gmock/gmock.h>

#include <sstream>

#include <cornu/cornu.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/onednn.h>

namespace cornu::test {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Count = Explanation::BatchCount;

Sequential text_model() {
  return {Input({kAnySize}, DType::int32), Embedding(10, 4, {.mask_zero = true}),
          Bidirectional(LSTM(3, {.return_sequences = true}), {.name = "bidirectional"}),
          GRU(3, {.recurrent_dropout = 0.2, .name = "gru"}), Dense(1)};
}

Tensor tokens() { return Tensor({{1, 2, 3}, {4, 5, 0}, {0, 6, 7}, {8, 9, 1}}); }

TEST(Explain, AnswersForAPathForcedOnAnAbsentDevice) {
  const Explanation explanation = text_model().explain({.device = "cuda:7", .path = Path::cudnn});
  EXPECT_THAT(explanation.rows.at(0).reasons, ElementsAre("the path is set to cudnn"));
  EXPECT_THAT(explanation.rows.at(1).reasons,
              ElementsAre(HasSubstr("fails"), HasSubstr("recurrent_dropout")));
}

TEST(Explain, AnswersForAGpuFromShapesAlone) {
  std::ostringstream stream;
  stream << text_model().explain({.device = "cuda:0"});
  EXPECT_EQ(stream.str(),
            "layer          device  path   why not faster\n"
            "bidirectional  cuda:0  cudnn\n"
            "gru            cuda:0  fused  recurrent_dropout is 0.2; cuDNN needs 0\n"
            "This assumes batches of 32 rows, and a mask with padding on the right only.\n"
            "This is for training: at inference nothing is dropped.\n");
}

TEST(Explain, FindsNoReasonInDropoutAtInference) {
  const Explanation explanation = text_model().explain({.device = "cuda", .training = false});
  EXPECT_EQ(explanation.rows.at(1).path, Path::cudnn);
  EXPECT_THAT(explanation.rows[1].reasons, IsEmpty());
  EXPECT_THAT(explanation.rows[1].batches, IsEmpty());
}

TEST(Explain, LooksAtTheMaskOfEachBatchOfTheInputs) {
  const Explanation explanation = text_model().explain(
      {.device = "cuda", .inputs = tokens(), .training = false, .batch_size = 1});
  const Explanation::Row& row = explanation.rows.at(0);
  EXPECT_EQ(row.path, Path::fused);
  EXPECT_THAT(row.batches, ElementsAre(Count{Path::cudnn, 3}, Count{Path::fused, 1}));
  EXPECT_THAT(row.reasons,
              ElementsAre(HasSubstr("mask has padding on the left in 1 of 4 batches")));
  EXPECT_THAT(explanation.assumptions, IsEmpty());
  EXPECT_THAT(to_string(explanation), HasSubstr("fused  3 cudnn, 1 fused  the mask"));
}

TEST(Explain, ReportsWhatRanOnceTheModelHasRun) {
  const Sequential model = text_model();
  EXPECT_THAT(model.explain().rows.at(0).batches, IsEmpty());
  model(tokens());
  model(tokens()[Slice{0, 1}]);  // Its mask is all true, which is no mask.
  model(tokens(), {.training = true});
  model.explain({.inputs = tokens()});
  EXPECT_EQ(to_string(model.explain()),
            "layer          device  path   batches  why not faster\n"
            "bidirectional  cpu     fused  3        fused is the fastest path on the CPU\n"
            "                                       the mask has padding in 2 of 3 batches; oneDNN "
            "cannot skip steps\n"
            "gru            cpu     fused  3        fused is the fastest path on the CPU\n"
            "                                       recurrent_dropout is 0.2, which acts in 1 of 3 "
            "batches; oneDNN needs 0\n"
            "                                       the mask has padding in 2 of 3 batches; oneDNN "
            "cannot skip steps\n");
}

TEST(Explain, ChangesNeitherStatesNorRandomStreams) {
  const auto second_output = [](bool explains) {
    set_random_seed(1);
    const Sequential model{Input({3, 2}, {.batch_size = 4}),
                           LSTM(3, {.dropout = 0.5, .stateful = true})};
    const Tensor x = noise({4, 3, 2}, 1);
    model(x, {.training = true});
    if (explains) {
      EXPECT_THAT(model.explain({.inputs = noise({8, 3, 2}, 2)}).rows.at(0).batches,
                  ElementsAre(Count{Path::fused, 2}));
      EXPECT_THAT(model.explain({.training = true}).assumptions, Contains(HasSubstr("4 rows.")));
    }
    return model(x, {.training = true});
  };
  EXPECT_TRUE(is_same(second_output(true), second_output(false)));
}

TEST(Explain, SplitsDirectionsThatDifferAndEntersNestedModels) {
  const GRU backward(2, {.go_backwards = true, .unroll = true, .name = "back"});
  const Sequential inner{
      Input({3, 2}),
      Bidirectional(GRU(2, {.name = "g"}), {.backward_layer = backward, .name = "both"})};
  const Sequential model{Input({3, 2}), SimpleRNN(2, {.return_sequences = true, .name = "first"}),
                         inner};
  std::vector<std::string> found;
  for (const Explanation::Row& row : model.explain().rows) {
    found.push_back(row.layer + " " + to_string(row.path));
  }
  EXPECT_THAT(found, ElementsAre("first fused", "both/forward_g fused", "both/back unrolled"));
}

TEST(Explain, SaysWhenThereIsNothingToExplain) {
  const Explanation explanation = Sequential{Input({2}), Dense(1)}.explain({.device = "cuda"});
  EXPECT_THAT(explanation.rows, IsEmpty());
  EXPECT_THAT(to_string(explanation), HasSubstr("no recurrent layer"));
}

TEST(Explain, RefusesWhatItCannotAnswer) {
  EXPECT_TRUE(throws<StateError>([] { Sequential{LSTM(2)}.explain(); }, {"Input"}));
  EXPECT_TRUE(throws<ValueError>([] { text_model().explain({.batch_size = 0}); }, {"batch_size"}));
  EXPECT_TRUE(throws<ShapeError>(
      [] {
        text_model().explain({.inputs = zeros({0, 3})});
      },
      {"not empty", "(0, 3)"}));
}

TEST(SetPath, ChangesThePathAndNotTheAnswer) {
  const Sequential model = text_model();
  const Tensor x = tokens()[Slice{0, 1}], want = model(x);
  for (const Path path : {Path::unrolled, Path::fused, Path::onednn}) {
    if (path == Path::onednn) {
      SKIP_WITHOUT_ONEDNN();
    }
    model.set_path(path);
    EXPECT_TRUE(is_close(model(x), want));
    for (const Explanation::Row& row : model.explain().rows) {
      EXPECT_THAT(row.batches, ElementsAre(Count{path, 1}));
      EXPECT_THAT(row.reasons, ElementsAre("the path is set to " + to_string(path)));
    }
  }
}

TEST(SetPath, RefusesAPathThatALayerCannotTakeAndChangesNothing) {
  SKIP_WITHOUT_ONEDNN();
  const Sequential model{Input({3, 2}), GRU(2, {.return_sequences = true}),
                         LSTM(2, {.activation = "relu", .name = "odd"})};
  EXPECT_TRUE(
      throws<ValueError>([&] { model.set_path(Path::onednn); },
                         {"LSTM \"odd\" cannot take the onednn path", "activation is \"relu\""}));
  EXPECT_TRUE(throws<ValueError>([&] { model.set_path(Path::cudnn); }, {"cuDNN needs a GPU"}));
  EXPECT_EQ(model.explain().rows.at(0).path, Path::fused);
}

TEST(SetPath, RefusesOneDnnInABuildWithoutIt) {
  if (internal::cpu::may_use_onednn()) GTEST_SKIP() << "this build has oneDNN";
  const Sequential model{Input({3, 2}), LSTM(2)};
  EXPECT_TRUE(throws<ValueError>([&] { model.set_path(Path::onednn); }, {"not built in"}));
}

TEST(SetPath, RefusesABatchThatTheForcedPathCannotTake) {
  SKIP_WITHOUT_ONEDNN();
  const Sequential model = text_model();
  model.set_path(Path::onednn);
  EXPECT_TRUE(
      throws<ValueError>([&] { model(tokens()); },
                         {"Bidirectional \"bidirectional\" cannot take the onednn path", "mask"}));
  EXPECT_THAT(model.explain().rows.at(0).reasons,
              Contains("the path is set to onednn, which fails"));
  model.set_path(Path::automatic);
  EXPECT_EQ(model(tokens()).shape(), Shape({4, 1}));
}

}  // namespace
}  // namespace cornu::test
