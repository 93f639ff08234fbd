// What is traced, what is refused, and what the optimiser makes of a trace.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <memory>

#include <cornu/framework/custom_gradient.h>
#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/layers/recurrent/internal/recurrent_access.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/layers/cells/designs.h>
#include <cornu/tests/layers/recurrent/fixtures.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using internal::RecurrentAccess;
using internal::step::Code;
using internal::step::Program;
using internal::step::ProgramCache;
using internal::step::Stage;
using ::testing::ElementsAre;
using ::testing::IsEmpty;

constexpr DType kWide = DType::float64;
using Change = std::function<Tensor(const Tensor& h, const Tensor& weight)>;

/// A plain cell whose new state goes through `change`.
Design changing(const Change& change) {
  return {"", {4}, 4, {{kFeatures, 4}, {4}}, [change](auto& x, auto& s, auto& w) {
            const Tensor h = change(tanh(matmul(x, w[0]) + s[0]), w[1]);
            return CellOutput{h, {h}};
          }};
}

Sequential model_of(const RNN& layer) { return {Input({3, kFeatures}, kWide), layer}; }

std::int64_t fused_batches(const RNN& layer) {
  return RecurrentAccess::state(layer).tally.batches_on(Path::fused);
}

TEST(Explain, ReportsATracedCellAsFused) {
  const Sequential model = model_of(layer_for(lstm_design(3)));
  EXPECT_EQ(model.explain().rows.at(0).path, Path::fused);
  EXPECT_EQ(model.explain({.device = "cuda"}).rows.at(0).path, Path::fused);
  model(noise({2, 3, kFeatures}, 1));
  const Explanation::Row row = model.explain().rows.at(0);
  EXPECT_THAT(row.batches, ElementsAre(Explanation::BatchCount{Path::fused, 1}));
  EXPECT_TRUE(mentions(row.reasons.at(0), {"DesignedCell", "only the built-in cells"}));
}

TEST(UntraceableCell, StaysUnrolledAndSaysWhy) {
  using T = const Tensor&;
  const std::vector<std::pair<std::string, Change>> cases = {
      {"reads tensor values on the host", [](T h, T) { return h.at(0, 0) > 0 ? h : -h; }},
      {"reads tensor values on the host", [](T h, T w) { return h * w.to_vector()[0]; }},
      {"mixes the rows", [](T h, T) { return h - mean(h, 0); }},
      {"mixes the rows", [](T h, T) { return h / sum(h * h); }},
      {"mixes the rows", [](T h, T) { return flip(h, 0); }},
      {"mixes the rows", [](T h, T) { return h + h[0]; }},
      {"mixes the rows", [](T h, T) { return reshape(transpose(h), h.shape()); }},
      {"mixes the rows", [](T h, T) { return matmul(matmul(h, transpose(h)), h); }},
      {"uses take",
       [](T h, T) {
         return take(h, Tensor({3, 1, 0, 2}), 1);
       }},
      {"uses custom_gradient",
       [](T h, T) {
         return custom_gradient(
             h, [](const Tensors& x) { return sign(x[0]); },
             [](T g, const Tensors&, T) { return Tensors(g); });
       }},
      {"uses prod", [](T h, T) { return h + prod(h, 1, true); }},
      {"computes in float32", [](T h, T) { return cast(cast(h, DType::float32), kWide); }},
      {"draws random numbers", [](T h, T) { return random::dropout(h, 0.5); }},
      {"draws random numbers", [](T h, T) { return h + random::normal({4}, {.dtype = kWide}); }},
      {"overwrites a tensor",
       [](T h, T) {
         Tensor y = h * 2;
         silu_inplace(y);
         return y;
       }},
  };
  const Tensor x = noise({4, 3, kFeatures}, 1, kWide);
  for (const auto& [words, change] : cases) {
    SCOPED_TRACE(words);
    const Sequential model = model_of(layer_for(changing(change)));
    const RNN reference = layer_for(changing(change), {.unroll = true});
    set_random_seed(1);
    const Tensor want = reference(x);
    set_random_seed(1);
    EXPECT_TRUE(is_same(model(x), want));
    const Sequential unused = model_of(layer_for(changing(change)));
    for (const Explanation& explanation : {model.explain(), unused.explain()}) {
      EXPECT_EQ(explanation.rows.at(0).path, Path::unrolled);
      EXPECT_TRUE(mentions(explanation.rows.at(0).reasons.at(0), {words}));
    }
    model.set_path(Path::fused);
    EXPECT_TRUE(throws<ValueError>([&] { model(x); }, {"cannot take the fused path", words}));
  }
}

TEST(UntraceableCell, IsFoundOutThoughOneRowCouldNotShowIt) {
  const Design design = changing([](auto& h, auto&) { return h + mean(h, 0); });
  const RNN layer = layer_for(design), reference = layer_for(design, {.unroll = true});
  for (const int rows : {1, 2}) {
    const Tensor x = noise({rows, 3, kFeatures}, 1, kWide);
    EXPECT_TRUE(is_close(layer(x), reference(x)));
    EXPECT_EQ(fused_batches(layer), 1);
  }
}

TEST(UntraceableCell, ChangesItsWeightsOnceForEachStep) {
  const RNN layer = layer_for(changing([](auto& h, auto& weight) {
    weight.assign(weight + 1);
    return h;
  }));
  layer.weights()[1].assign(zeros({4}));
  model_of(layer)(noise({2, 3, kFeatures}, 1));
  EXPECT_TRUE(is_close(layer.weights()[1], full({4}, 3)));
}

/// Its output at step t is `of_step(t)`.
struct CountingCell : CellOf<CountingCell> {
  explicit CountingCell(std::function<Tensor(int)> function) : of_step(std::move(function)) {}

  std::function<Tensor(int)> of_step;
  Shared<int> count;

  std::vector<std::int64_t> state_size() const override { return {1}; }
  Tensors get_initial_state(std::int64_t batch_size) const override {
    *count = 0;
    return Cell::get_initial_state(batch_size);
  }
  CellOutput step(const Tensor& /*x*/, const Tensors& states) const override {
    return {states[0] + of_step((*count)++), states};
  }
};

TEST(UntraceableCell, MayCountItsSteps) {
  for (const CountingCell& cell : {CountingCell([](int t) { return full({}, t); }),
                                   CountingCell([](int t) { return arange(3.0)[t]; })}) {
    const RNN layer(cell, {.return_sequences = true});
    EXPECT_THAT(layer(zeros({1, 3, 1})).to_vector(), ElementsAre(0, 1, 2));
    EXPECT_EQ(RecurrentAccess::state(layer).tracer.refusal(), "differs from one time to the next");
  }
}

struct PenalisedCell : CellOf<PenalisedCell> {
  Dense head{1};

  std::vector<std::int64_t> state_size() const override { return {1}; }
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    add_loss(x);
    return {x.at(0, 0) >= 0 ? head(x) : states[0], states};
  }
};

TEST(UntraceableCell, KeepsItsLossesAndTheSublayersBehindARead) {
  const RNN layer{PenalisedCell()};
  const Sequential model{Input({3, 2}), layer};
  EXPECT_EQ(model.weights().size(), 2);
  model(ones({1, 3, 2}));
  EXPECT_EQ(sum(stack(model.losses())).item(), 6);
  EXPECT_EQ(RecurrentAccess::state(layer).tracer.refusal(), "adds to the loss");
}

TEST(TracedCell, RefusesAMaskThatIsNotOfTheSteps) {
  const RNN layer = layer_for(lstm_design(2));
  const Tensor x = noise({2, 3, kFeatures}, 1, kWide);
  for (const Tensor& mask : {x > 0, x[{kAll, 0, 0}] > 0}) {
    EXPECT_TRUE(throws<ShapeError>([&] { layer(x, {.mask = mask}); }, {"mask", "(batch, steps)"}));
  }
}

TEST(TracedCell, GoesUnrolledForASecondDerivative) {
  const RNN layer = layer_for(lstm_design(2));
  const Tensor x = noise({2, 2, kFeatures}, 1, kWide);
  EXPECT_TRUE(has_right_gradients([&] { return grad([&] { return layer(x); }, x)[0]; }, x));
  EXPECT_EQ(RecurrentAccess::state(layer).tally.batches_with(internal::Obstacle::second_derivative),
            1);
}

TEST(TracedCell, SeesWhatChangedBetweenCallsAndKeepsFewPrograms) {
  const auto scale = std::make_shared<double>(1);
  const Design design = changing([scale](auto& h, auto& weight) { return h * *scale + weight; });
  const RNN layer = layer_for(design), reference = layer_for(design, {.unroll = true});
  const ProgramCache& programs = RecurrentAccess::state(layer).tracer.programs();
  const auto agree = [&](int rows) {
    const Tensor x = noise({rows, rows, kFeatures}, 1, kWide);
    return is_close(layer(x), reference(x), 1e-12, 1e-12);
  };
  for (const int rows : {2, 1, 4}) {
    for (const RNN* each : {&layer, &reference}) each->weights()[0] *= 1.5;
    EXPECT_TRUE(agree(rows));
  }
  EXPECT_EQ(programs.size(), 1);
  for (int i = 0; i < 12; ++i) {
    *scale *= 0.9;
    EXPECT_TRUE(agree(2));
  }
  EXPECT_EQ(programs.size(), ProgramCache::kMostPrograms);
  EXPECT_EQ(fused_batches(layer), 15);
}

Program program_of(const Design& design, internal::step::Tuning tuning = {}) {
  const RNN layer = layer_for(design);
  const internal::TracedStep traced = internal::CellTracer()
                                          .trace(layer.cell(), {2, kFeatures, true, true})
                                          .value_or(internal::TracedStep());
  return internal::step::compile(traced.graph,
                                 {tuning, true, true, std::vector(traced.sources.size(), true)});
}

using Sizes = std::pair<int, int>;

/// The depth and the width of each.
std::vector<Sizes> sizes_of(Code code, const Stage& stage) {
  std::vector<Sizes> sizes;
  for (const auto& work : stage.instructions) {
    if (work.code == code) sizes.emplace_back(work.count, work.width);
  }
  std::sort(sizes.begin(), sizes.end());
  return sizes;
}

TEST(Optimiser, LeavesOnlyTheRecurrentProductInTheLoop) {
  for (const Design& design :
       {lstm_design(19), design_named("joined_lstm"), design_named("dropping")}) {
    const int units = design.output, gates = 4 * units;
    const auto [forward, backward, operands] = program_of(design);
    EXPECT_THAT(sizes_of(Code::product, forward.before), ElementsAre(Sizes(kFeatures, gates)));
    EXPECT_THAT(sizes_of(Code::product, forward.loop), ElementsAre(Sizes(units, gates)));
    EXPECT_THAT(sizes_of(Code::product, backward.loop), ElementsAre(Sizes(gates, units)));
    EXPECT_THAT(sizes_of(Code::product, backward.after), ElementsAre(Sizes(gates, kFeatures)));
    EXPECT_THAT(sizes_of(Code::outer, backward.loop), IsEmpty());
    EXPECT_THAT(sizes_of(Code::outer, backward.after),
                ElementsAre(Sizes(kFeatures, gates), Sizes(units, gates)));
  }
}

TEST(Optimiser, MakesProductsThatFeedNoStateAfterTheLoop) {
  EXPECT_THAT(sizes_of(Code::product, program_of(design_named("projected")).forward.after),
              ElementsAre(Sizes(17, 40), Sizes(20, 17)));
}

TEST(Optimiser, JoinsNarrowProductsOfOneValue) {
  const Program joined = program_of(design_named("gru"), {.join_below = 12});
  EXPECT_THAT(sizes_of(Code::product, joined.forward.before), ElementsAre(Sizes(kFeatures, 33)));
  EXPECT_THAT(sizes_of(Code::product, joined.forward.loop),
              ElementsAre(Sizes(11, 11), Sizes(11, 22)));
  const Program apart = program_of(design_named("gru"), {.join_below = 11});
  EXPECT_EQ(sizes_of(Code::product, apart.forward.loop).size(), 3);
}

TEST(Optimiser, SharesBuffersAndKeepsLittle) {
  constexpr int kUnits = 64, kSpare = internal::step::kAlignment;
  const Program program = program_of(lstm_design(kUnits));
  // The gates' sums and c, and then x, h, c, the four gates and tanh of the new c.
  EXPECT_LE(program.forward.slot_width, 5 * kUnits + kSpare);
  EXPECT_LE(program.forward.tape_width, 7 * kUnits + 2 * kSpare);
}

}  // namespace
}  // namespace cornu::test
