#include <gmock/gmock.h>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/path_tally.h>
#include <cornu/framework/internal/recurrent_op.h>
#include <cornu/framework/ops.h>
#include <cornu/tests/support/checks.h>

namespace cornu::internal {
namespace {

using ::testing::ElementsAre;

constexpr DeviceKind kGpu = DeviceKind::cuda;
constexpr std::int64_t kWide = 4096;

TEST(MaskKind, IsThatOfTheMostIrregularRow) {
  const std::vector<std::pair<std::vector<int>, MaskKind>> cases = {
      {{1, 1, 1, 1, 1, 1}, MaskKind::none},         {{1, 1, 1, 1, 1, 0}, MaskKind::right_padded},
      {{0, 0, 0, 1, 1, 1}, MaskKind::right_padded}, {{1, 0, 0, 0, 1, 1}, MaskKind::left_padded},
      {{0, 1, 0, 1, 1, 1}, MaskKind::left_padded},  {{1, 0, 1, 0, 0, 1}, MaskKind::holes},
  };
  for (const auto& [values, kind] : cases) {
    const Tensor mask = cast(Tensor(values, {2, 3}), DType::bool_);
    EXPECT_EQ(classify_mask(mask), kind) << mask;
  }
  EXPECT_EQ(classify_mask(Tensor()), MaskKind::none);
  EXPECT_EQ(classify_mask(flip(Tensor({true, false}, {1, 2}), 1)), MaskKind::left_padded);
}

struct Case {
  RecurrentTraits layer;
  BatchFacts batch;
  Path path;
  std::vector<std::string> reasons;
};

void expect_choices(const std::vector<Case>& cases, Path forced = Path::automatic) {
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const auto& [layer, batch, path, reasons] = cases[i];
    const PathChoice choice = choose_path(layer, batch, forced);
    EXPECT_EQ(to_string(choice.path), to_string(path)) << "case " << i;
    const ReasonContext context{
        .device = batch.device, .forced = forced, .refusal = "reads values"};
    EXPECT_EQ(reasons_for(choice, layer, context), reasons) << "case " << i;
  }
}

NamedActivation relu() { return {"relu", ActivationKind::relu}; }

TEST(PathRule, TakesCudnnWhereverItCan) {
  const BatchFacts training{.mask = MaskKind::right_padded, .training = true, .device = kGpu};
  expect_choices({
      {{}, training, Path::cudnn, {}},
      {{.cell = CellKind::gru, .dropout = 0.5}, training, Path::cudnn, {}},
      {{.cell = CellKind::simple_rnn, .activation = relu()}, training, Path::cudnn, {}},
      {{.dtype = DType::float64}, training, Path::cudnn, {}},
      {{.recurrent_dropout = 0.2}, {.device = kGpu}, Path::cudnn, {}},
  });
}

TEST(PathRule, GivesEveryReasonForLeavingCudnn) {
  const BatchFacts gpu{.training = true, .device = kGpu};
  expect_choices({
      {{.activation = relu()}, gpu, Path::fused, {R"(activation is "relu"; cuDNN needs "tanh")"}},
      {{.cell = CellKind::simple_rnn, .activation = {"sigmoid", ActivationKind::sigmoid}},
       gpu,
       Path::fused,
       {R"(activation is "sigmoid"; cuDNN needs "tanh" or "relu")"}},
      {{.recurrent_activation = relu()},
       gpu,
       Path::fused,
       {R"(recurrent_activation is "relu"; cuDNN needs "sigmoid")"}},
      {{.cell = CellKind::gru, .recurrent_dropout = 0.2, .reset_after = false},
       gpu,
       Path::fused,
       {"reset_after is false; cuDNN needs true", "recurrent_dropout is 0.2; cuDNN needs 0"}},
      {{},
       {.mask = MaskKind::left_padded, .device = kGpu},
       Path::fused,
       {R"(the mask has padding on the left; pad with padding = "post")"}},
      {{},
       {.mask = MaskKind::holes, .device = kGpu},
       Path::fused,
       {"the mask has holes; cuDNN needs all padding on the right"}},
      {{.recurrent_dropout = 0.5, .unroll = true},
       gpu,
       Path::unrolled,
       {"unroll is true; every other path needs false", "recurrent_dropout is 0.5; cuDNN needs 0"}},
  });
}

TEST(PathRule, PrefersTheFusedLoopToOneDnnAndSaysWhatElseRulesThatOut) {
  const char* faster = "fused is the fastest path on the CPU";
  expect_choices({
      {{.units = 8}, {.batch = 32}, Path::fused, {faster}},
      {{.units = kWide}, {}, Path::fused, {faster}},
      {{.dropout = 0.1, .recurrent_dropout = 0.2}, {}, Path::fused, {faster}},
      {{.dropout = 0.1, .recurrent_dropout = 0.2},
       {.training = true},
       Path::fused,
       {faster, "dropout is 0.1; oneDNN needs 0", "recurrent_dropout is 0.2; oneDNN needs 0"}},
      {{},
       {.mask = MaskKind::right_padded},
       Path::fused,
       {faster, "the mask has padding; oneDNN cannot skip steps"}},
      {{.activation = relu()},
       {},
       Path::fused,
       {faster, R"(activation is "relu"; oneDNN needs "tanh")"}},
      {{.dtype = DType::float64},
       {},
       Path::fused,
       {faster, "dtype is float64; oneDNN needs float32 or less"}},
  });
}

TEST(PathRule, TracesWhatHasNoKernel) {
  expect_choices({
      {{.activation = {"softmax"}},
       {},
       Path::fused,
       {R"(activation is "softmax"; oneDNN needs "tanh")"}},
      {{.recurrent_activation = {}},
       {.device = kGpu},
       Path::fused,
       {R"(recurrent_activation is a function; cuDNN needs "sigmoid")"}},
      {{.custom_cell = "MyCell"},
       {.mask = MaskKind::holes},
       Path::fused,
       {"cell is a MyCell; oneDNN has only the built-in cells"}},
  });
}

TEST(PathRule, UnrollsWhatNoLoopCanRun) {
  expect_choices({
      {{.unroll = true}, {}, Path::unrolled, {"unroll is true; every other path needs false"}},
      {{.custom_cell = "MyCell"},
       {.traceable = false},
       Path::unrolled,
       {"the cell's step reads values; such a step cannot be traced",
        "cell is a MyCell; oneDNN has only the built-in cells"}},
      {{},
       {.tracking_depth = 2},
       Path::unrolled,
       {"the gradient is itself differentiated; only the path of unroll = true allows that"}},
  });
}

TEST(PathRule, KeepsAForcedPathAndSaysWhetherItFails) {
  expect_choices({{{.unroll = true}, {}, Path::unrolled, {"the path is set to unrolled"}}},
                 Path::unrolled);
  expect_choices({{{.units = 1}, {}, Path::onednn, {"the path is set to onednn"}}}, Path::onednn);
  expect_choices({{{}, {.mask = MaskKind::holes}, Path::fused, {"the path is set to fused"}}},
                 Path::fused);
  expect_choices({{{.activation = relu()},
                   {},
                   Path::cudnn,
                   {"the path is set to cudnn, which fails", "the device is cpu; cuDNN needs a GPU",
                    R"(activation is "relu"; cuDNN needs "tanh")"}}},
                 Path::cudnn);
}

TEST(PathRule, FallsBackWhenTheBackendDeclines) {
  // The CPU backend stands in for a GPU's that declines cuDNN.
  const Backend* backend = &host_backend();
  const PathChoice choice = choose_path({}, {.device = kGpu, .backend = backend});
  EXPECT_EQ(choice.path, Path::fused);
  EXPECT_THAT(reasons_for(choice, {}, {.device = kGpu, .backend = backend}),
              ElementsAre("the backend declines cuDNN; the CPU backend has no cudnn path"));
}

TEST(PathTally, SaysInHowManyBatchesAReasonHeld) {
  const RecurrentTraits layer;
  PathTally tally;
  for (int i = 0; i < 40; ++i) {
    const MaskKind mask = i < 12 ? MaskKind::left_padded : MaskKind::right_padded;
    tally.add(choose_path(layer, {.mask = mask, .device = kGpu}));
  }
  EXPECT_EQ(tally.batches_on(Path::cudnn), 28);
  EXPECT_THAT(tally.reasons(layer, {.device = kGpu}),
              ElementsAre("the mask has padding on the left in 12 of 40 batches; pad with "
                          "padding = \"post\""));
  tally.clear();
  EXPECT_EQ(tally.batches(), 0);
}

TEST(RecurrentOp, KeepsEmptySequencesFromTheBackend) {
  const RecurrentOperands weights{.kernel = zeros({2, 4}), .recurrent_kernel = zeros({1, 4})};
  EXPECT_TRUE(test::throws<ShapeError>(
      [&] {
        recurrent(Path::fused, {.units = 1}, zeros({3, 0, 2}), {}, {&weights, 1});
      },
      {"not empty", "(3, 0, 2)"}));
}

}  // namespace
}  // namespace cornu::internal
