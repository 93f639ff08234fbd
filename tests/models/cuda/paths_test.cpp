#include <cornu/tests/models/cuda/fixtures.h>

namespace cornu::test {

namespace {

using Paths = OnCuda;

struct Case {
  Config options;
  /// A word of the reason against cuDNN, or nothing if cuDNN runs.
  std::string reason = {};
  Path path = Path::fused;
  std::string layer = "LSTM";
  Padding padding = Padding::right;
  int steps = 5;
};

Config options(std::initializer_list<std::pair<std::string_view, Config>> entries = {}) {
  return Config::map(entries);
}

Sequential model_for(const Case& c, const Config& use_cudnn = {}) {
  Config config = c.options;
  config.set("units", 2);
  config.set("name", "subject");
  config.set("seed", 1);
  config.set("use_cudnn", use_cudnn);
  return Sequential{
      Input({kAnySize}), Embedding(kTokens, 2, {.mask_zero = true}),
      AnyLayer::from_config(Config::map({{"class_name", c.layer}, {"config", config}}))};
}

Tensor train_pass(const Model& model, const Case& c) {
  return model(tokens(3, c.steps, c.padding, 1), {.training = true});
}

void expect_the_cpus_result(const Model& model, const Tensor& got, const Case& c) {
  set_default_device("cpu");
  const Sequential reference = model_for(c);
  set_default_device("cuda");
  reference.set_weights(model.get_weights());
  EXPECT_TRUE(is_close(got, train_pass(reference, c), 1e-5, 1e-4));
}

std::vector<Case> cases_that_leave_cudnn() {
  return {
      {options({{"activation", "relu"}}), "activation"},
      {options({{"activation", "sigmoid"}}), "activation", Path::fused, "SimpleRNN"},
      {options({{"recurrent_activation", "hard_sigmoid"}}), "recurrent_activation"},
      {options({{"recurrent_dropout", 0.2}}), "recurrent_dropout is 0.2"},
      {options({{"reset_after", false}}), "reset_after", Path::fused, "GRU"},
      {options(), "mask has padding on the left", Path::fused, "LSTM", Padding::left},
      {options(), "mask has holes", Path::fused, "GRU", Padding::holes},
      {options({{"unroll", true}}), "unroll", Path::unrolled},
      {options({{"activation", "softmax"}}), "activation"},
      {options({{"recurrent_activation", "softmax"}}), "recurrent_activation"},
      {options(), "65535 steps", Path::fused, "SimpleRNN", Padding::none, 65536},
  };
}

TEST_F(Paths, StayOnCudnnWhereTheyCan) {
  const std::vector<Case> cases = {
      {options()},
      {options({{"dropout", 0.3}})},
      {options({{"use_bias", false}}), "", Path::cudnn, "GRU"},
      {options({{"go_backwards", true}, {"return_sequences", true}})},
      {options({{"activation", "relu"}}), "", Path::cudnn, "SimpleRNN"},
      {options({{"dtype", "float64"}}), "", Path::cudnn, "GRU", Padding::empty_rows},
  };
  for (const Case& c : cases) {
    SCOPED_TRACE(to_string(c.options));
    const Sequential model = model_for(c, true);
    expect_the_cpus_result(model, train_pass(model, c), c);
    const Explanation::Row row = model.explain().rows.at(0);
    EXPECT_EQ(row.path, Path::cudnn);
    EXPECT_EQ(row.reasons, std::vector<std::string>());
  }
  EXPECT_EQ(warnings, std::vector<std::string>());
}

TEST_F(Paths, LeaveCudnnWithOneWarningAndTheSameResult) {
  for (const Case& c : cases_that_leave_cudnn()) {
    SCOPED_TRACE(c.reason);
    warnings.clear();
    const Sequential model = model_for(c);
    expect_the_cpus_result(model, train_pass(model, c), c);
    train_pass(model, c);
    ASSERT_EQ(warnings.size(), 1);
    EXPECT_TRUE(
        mentions(warnings[0], {"\"subject\"", c.reason, to_string(c.path), "use_cudnn = false"}));
    const Explanation::Row row = model.explain().rows.at(0);
    EXPECT_EQ(row.batches, std::vector<Explanation::BatchCount>({{c.path, 2}}));
    ASSERT_EQ(row.reasons.size(), 1);
    EXPECT_TRUE(mentions(row.reasons[0], {c.reason}));
  }
}

TEST_F(Paths, RefuseToLeaveCudnnWhenItIsRequired) {
  for (const Case& c : cases_that_leave_cudnn()) {
    const Sequential model = model_for(c, true);
    EXPECT_TRUE(
        throws<ValueError>([&] { train_pass(model, c); }, {"\"subject\"", c.reason, "use_cudnn"}));
  }
}

TEST_F(Paths, LeaveCudnnForABatchThatItCannotIndex) {
  const Sequential model{Input({1024, 8}), LSTM(2)};
  EXPECT_EQ(model.explain({.batch_size = (1 << 17) - 1}).rows.at(0).path, Path::cudnn);
  const Explanation::Row row = model.explain({.batch_size = 1 << 17}).rows.at(0);
  EXPECT_EQ(row.path, Path::fused);
  EXPECT_TRUE(mentions(row.reasons.at(0), {"batch_size"}));
}

TEST_F(Paths, LeaveCudnnInSilenceWhenAsked) {
  const Case plain{options()};
  const Sequential declined = model_for(plain, false), forced = model_for(plain);
  forced.set_path(Path::unrolled);
  train_pass(declined, plain);
  train_pass(forced, plain);
  EXPECT_EQ(declined.explain().rows.at(0).reasons,
            std::vector<std::string>({"use_cudnn is false"}));
  EXPECT_EQ(warnings, std::vector<std::string>());
}

TEST_F(Paths, GiveEveryReasonInOneWarningForABidirectional) {
  const Bidirectional layer(GRU(2, {.recurrent_dropout = 0.5, .reset_after = false}),
                            {.name = "both"});
  layer(ones({2, 3, 1}), {.mask = tokens(2, 3, Padding::left, 0), .training = true});
  ASSERT_EQ(warnings.size(), 1);
  EXPECT_TRUE(mentions(
      warnings[0], {"Bidirectional \"both\"", "recurrent_dropout", "reset_after", "mask", "post"}));
}

TEST_F(Paths, LeaveCudnnForACustomCellAndForASecondDerivative) {
  struct Adder : CellOf<Adder> {
    std::vector<std::int64_t> state_size() const override { return {1}; }
    CellOutput step(const Tensor& x, const Tensors& states) const override {
      return {x + states[0], {x + states[0]}};
    }
  };
  const Tensor x = ones({1, 3, 1});
  EXPECT_EQ(RNN(Adder())(x).item(), 3);
  const LSTM layer(2);
  grad([&] { return grad([&] { return layer(x); }, x)[0]; }, x);
  ASSERT_EQ(warnings.size(), 2);
  EXPECT_TRUE(mentions(warnings[0], {"cell is a Adder"}));
  EXPECT_TRUE(mentions(warnings[1], {"differentiated"}));
}

TEST_F(Paths, KeepUseCudnnInWrappersAndClonesButNotInFiles) {
  const Sequential model{Input({3, 1}), Bidirectional(LSTM(2, {.use_cudnn = false}))};
  EXPECT_EQ(model.clone().explain().rows.at(0).reasons,
            std::vector<std::string>({"use_cudnn is false"}));
  EXPECT_EQ(LSTM(2, {.use_cudnn = true}).get_config().find("use_cudnn"), nullptr);
}

}  // namespace

}  // namespace cornu::test
