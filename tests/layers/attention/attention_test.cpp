#include <cornu/layers/attention/attention.h>

#include <cmath>

#include <cornu/framework/ops.h>
#include <cornu/framework/ops/einsum.h>
#include <cornu/layers/attention/multi_head_attention.h>
#include <cornu/layers/input.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

void randomize(const Layer& layer) {
  int seed = 10;
  for (const Weight& weight : layer.weights()) weight.assign(0.5 * noise(weight.shape(), ++seed));
}

/// The equations, for weights in the order query, key, value, output. `allowed` is (b, q, k).
Tensors by_equations(const Layer& layer, const Tensor& query, const Tensor& value,
                     const Tensor& key, const Tensor& allowed) {
  const Tensors w = layer.get_weights();
  const Tensor q = einsum("bqf,fhd->bqhd", {query, w[0]}) + w[1];
  const std::int64_t group = q.shape()[2] / w[2].shape()[1];
  const Tensor k = repeat(einsum("bkf,fhd->bkhd", {key, w[2]}) + w[3], group, 2);
  const Tensor v = repeat(einsum("bkf,fhd->bkhd", {value, w[4]}) + w[5], group, 2);
  const Tensor scores = einsum("bqhd,bkhd->bhqk", {q, k}) / std::sqrt(q.shape().back());
  const Tensor powers = exp(scores) * expand_dims(allowed, 1);
  const Tensor weights = powers / sum(powers, -1, true);
  return {einsum("bhqk,bkhd,hdf->bqf", {weights, v, w[6]}) + w[7], weights};
}

class Heads : public ::testing::TestWithParam<bool> {
 protected:
  AnyLayer make(std::optional<std::int64_t> window = {}, double dropout = 0) const {
    const AnyLayer layer =
        GetParam()
            ? AnyLayer(GroupQueryAttention(3, 4, 2, {.dropout = dropout, .sliding_window = window}))
            : AnyLayer(MultiHeadAttention(
                  2, 3, {.value_dim = 2, .dropout = dropout, .sliding_window = window}));
    (*layer)({query_, value_});
    randomize(*layer);
    return layer;
  }

  const Tensor query_ = noise({2, 3, 4}, 1), value_ = noise({2, 4, 5}, 2);
  const Tensor keep_ = Tensor({{true, true, false, false}, {true, false, true, true}});
};

TEST_P(Heads, FollowTheEquationsUnderEveryKindOfMask) {
  const AnyLayer layer = make();
  const Tensor key = noise({2, 4, 5}, 3), by_key = expand_dims(keep_, 1);
  const Tensor causal({{{1, 0, 0, 0}, {1, 1, 0, 0}, {1, 1, 1, 0}}});
  const auto check = [&](const Tensors& inputs, CallOptions options, const Tensor& allowed) {
    const Tensors want = by_equations(*layer, query_, value_, key, allowed);
    EXPECT_TRUE(is_close((*layer)(inputs, options), want[0], 1e-5));
    options.return_attention_scores = true;
    EXPECT_TRUE(is_close(layer->outputs(inputs, options)[1], want[1], 1e-5));
  };
  check({query_, value_, key}, {}, ones({1, 1, 1}));
  check({query_, value_.with_mask(keep_), key}, {}, by_key);
  check({query_, value_, key.with_mask(keep_)}, {}, by_key);
  check({query_, value_, key}, {.value_mask = keep_}, by_key);
  check({query_, value_, key}, {.key_mask = keep_, .use_causal_mask = true}, by_key * causal);
  check({query_, value_, key}, {.attention_mask = causal}, causal);
  check({query_, value_, key}, {.attention_mask = causal[0]}, causal);
  check({query_, value_, key}, {.attention_mask = expand_dims(by_key, 1)}, by_key);
}

TEST_P(Heads, SeeOnlyTheirSlidingWindow) {
  const AnyLayer layer = make(2);
  const Tensor near({{{1, 1, 0, 0}, {1, 1, 1, 0}, {0, 1, 1, 1}}});
  EXPECT_TRUE(is_close((*layer)({query_, value_}),
                       by_equations(*layer, query_, value_, value_, near)[0], 1e-5));
}

TEST_P(Heads, GiveTheQuerysMaskAndEraseNone) {
  const Tensor mask = keep_[{kAll, Slice{.stop = 3}}];
  const Tensor query = query_.with_mask(mask), value = value_.with_mask(keep_);
  const Tensors results = make()->outputs({query, value}, {.return_attention_scores = true});
  EXPECT_TRUE(is_same(results[0].mask(), mask));
  EXPECT_FALSE(results[1].mask().defined());
  EXPECT_TRUE(is_same(query.mask(), mask));
  EXPECT_TRUE(is_same(value.mask(), keep_));
}

TEST_P(Heads, TreatAQueryWithNoKeyAsKerasDoes) {
  const AnyLayer layer = make();
  const Tensor none = zeros({2, 4}, DType::bool_);
  const Tensors w = layer->get_weights();
  const Tensor same_keys = zeros({2, 4, 5});
  EXPECT_TRUE(is_close((*layer)({query_, value_}, {.value_mask = none}),
                       by_equations(*layer, query_, value_, same_keys, ones({1, 1, 1}))[0], 1e-5));
  const Tensors both =
      layer->outputs({query_, value_}, {.value_mask = none, .return_attention_scores = true});
  EXPECT_TRUE(is_close(both[0], broadcast_to(w[7], {2, 3, 4})));
}

TEST_P(Heads, DropWeightsInTrainingOnly) {
  const AnyLayer layer = make({}, 1.0);
  EXPECT_TRUE(is_close((*layer)({query_, value_}, {.training = true}),
                       broadcast_to(layer->weights().back(), {2, 3, 4})));
  EXPECT_TRUE(is_close((*layer)({query_, value_}), (*make())({query_, value_})));
}

TEST_P(Heads, ShareOneQueryAmongABatch) {
  const AnyLayer layer = make();
  const Tensor one = query_[Slice{.stop = 1}];
  EXPECT_TRUE(is_close((*layer)({one, value_}), (*layer)({tile(one, {2, 1, 1}), value_}), 1e-5));
}

TEST_P(Heads, RefuseInputsThatDoNotFit) {
  const AnyLayer layer = make();
  const auto call = [&](const Tensors& inputs, const CallOptions& options = {}) {
    return [=] { (*layer)(inputs, options); };
  };
  EXPECT_TRUE(throws<ValueError>(call(query_), {"Attention", "{x, x}"}));
  EXPECT_TRUE(throws<ShapeError>(call({query_, query_}), {"built for the size 5"}));
  EXPECT_TRUE(throws<ShapeError>(call({query_, value_, query_}), {"one key for each value"}));
  EXPECT_TRUE(throws<ShapeError>(call({query_, value_}, {.query_mask = keep_}), {"query_mask"}));
  EXPECT_TRUE(throws<ShapeError>(call({query_, value_}, {.attention_mask = keep_}),
                                 {"attention_mask", "(2, 4)"}));
}

INSTANTIATE_TEST_SUITE_P(OwnOrGroupedKeys, Heads, ::testing::Bool());

TEST(MultiHeadAttention, AttendsAlongTheAxesItIsGiven) {
  const Tensor x = noise({2, 3, 4, 5}, 1), keep = noise({2, 3, 4}, 2) > -1.0;
  const MultiHeadAttention plain(2, 3, {.dropout = 0.1});
  const auto over = [&](const IntegerList& axes) {
    const MultiHeadAttention layer(2, 3, {.attention_axes = axes});
    layer({x, x});
    layer.set_weights(plain.get_weights());
    return layer({x, x}, {.value_mask = keep});
  };
  const auto over_rows = [&](const Tensor& values, const Tensor& mask, std::int64_t length) {
    const Tensor rows = reshape(values, {-1, length, 5});
    return reshape(plain({rows, rows}, {.value_mask = reshape(mask, {-1, length})}),
                   values.shape());
  };
  const Tensor all = over_rows(x, keep, 12);
  EXPECT_TRUE(is_close(over({}), all, 1e-5));
  EXPECT_TRUE(is_close(over(-2), over_rows(x, keep, 4), 1e-5));
  EXPECT_TRUE(is_close(swapaxes(over(1), 1, 2),
                       over_rows(swapaxes(x, 1, 2), swapaxes(keep, 1, 2), 3), 1e-5));
  EXPECT_TRUE(throws<ShapeError>([&] { over(3); }, {"attention_axes"}));
  EXPECT_TRUE(throws<UnsupportedError>(
      [&] {
        MultiHeadAttention(2, 3)({x, x}, {.use_causal_mask = true});
      },
      {"attention_mask"}));
}

TEST(MultiHeadAttention, HalvesEachHeadWhenItsGateIsZero) {
  const Tensor x = noise({2, 3, 4}, 1);
  const MultiHeadAttention plain(2, 3, {.use_bias = false});
  const MultiHeadAttention gated(2, 3, {.use_bias = false, .use_gate = true});
  const Tensor want = plain({x, x}) / 2;
  gated({x, x});
  Tensors weights = plain.get_weights();
  weights.insert(weights.begin() + 2, zeros({4, 2, 3}));
  gated.set_weights(weights);
  EXPECT_TRUE(is_close(gated({x, x}), want));
}

TEST(MultiHeadAttention, HandsItsOptionsToItsProjections) {
  const Tensor x = noise({2, 3, 64}, 1);
  const auto penalty = [](const Tensor& y) { return sum(square(y)); };
  const MultiHeadAttention layer(8, 16, {.activity_regularizer = penalty, .trainable = false});
  layer({x, x});
  EXPECT_EQ(layer.losses().size(), 4U);
  EXPECT_TRUE(layer.trainable_weights().empty());
  // Glorot's limit for the fans 64 and 8 * 16.
  for (const EinsumDense& dense : {layer.query_dense(), layer.output_dense()})
    EXPECT_NEAR(max(abs(dense.kernel())).item(), 0.1768, 1e-3);
  EXPECT_TRUE(throws<ValueError>([] { GroupQueryAttention(3, 4, 3); }, {"divisor"}));
}

TEST(ScoredAttention, AveragesTheValuesByItsScores) {
  const Tensor query = noise({2, 3, 4}, 1), value = noise({2, 2, 5}, 2), key = noise({2, 2, 4}, 3);
  const Tensor sums = expand_dims(query, 2) + expand_dims(key, 1);
  const Tensor dots = einsum("bqf,bkf->bqk", {query, key});
  const auto check = [&](const Layer& layer, const Tensors& weights, const Tensor& scores) {
    layer({query, value, key});
    layer.set_weights(weights);
    EXPECT_TRUE(is_close(layer({query, value, key}), matmul(softmax(scores), value), 1e-5));
  };
  const Tensor scale = noise({4}, 4);
  check(Attention(), {}, dots);
  check(Attention({.use_scale = true}), Tensor(0.3), 0.3 * dots);
  check(Attention({.use_scale = true, .score_mode = "concat"}), {Tensor(0.3), Tensor(2.0)},
        2 * sum(tanh(0.3 * sums), -1));
  check(AdditiveAttention(), scale, sum(scale * tanh(sums), -1));
  check(AdditiveAttention({.use_scale = false}), {}, sum(tanh(sums), -1));
}

TEST(ScoredAttention, LeavesOutMaskedValuesAndZeroesMaskedQueries) {
  const Tensor x = noise({1, 3, 4}, 1), keep({{true, false, true}});
  const Tensor kept = x[{kAll, Slice{.step = 2}}];
  const Attention layer;
  const Tensor y = layer({x.with_mask(keep), x}, {.value_mask = keep});
  EXPECT_TRUE(is_close(y[{kAll, Slice{.step = 2}}], layer({kept, kept})));
  EXPECT_TRUE(is_close(y[{0, 1}], zeros({4})));
  EXPECT_TRUE(is_same(y.mask(), keep));
  EXPECT_TRUE(is_close(layer({x, x}, {.use_causal_mask = true})[{0, 0}], x[{0, 0}]));
  EXPECT_TRUE(throws<ValueError>([&] { layer({x, x}, {.attention_mask = keep}); }, {"takes no"}));
  EXPECT_TRUE(throws<ShapeError>([&] { layer({x, ones({1, 3, 2})}); }, {"features"}));
}

TEST(EinsumDense, MakesKerasWeightsForEachFormOfEquation) {
  struct Case {
    const char* equation;
    IntegerList output_shape;
    const char* bias_axes;
    Shape kernel, bias;
  };
  const Case cases[] = {{"abc,cde->abde", {kAnySize, 2, 5}, "de", {4, 2, 5}, {2, 5}},
                        {"abc,cde->abde", {3, 2, 5}, "d", {4, 2, 5}, {2, 1}},
                        {"abc,bcd->ad", 6, "d", {3, 4, 6}, {6}},
                        {"abc,dc->abd", {3, 6}, "bd", {6, 4}, {3, 6}},
                        {"...x,xy->...y", 6, "y", {4, 6}, {6}},
                        {"ab...,bc->ac...", 6, "c", {3, 6}, {6, 1}}};
  const Tensor x = noise({2, 3, 4}, 1);
  for (const Case& one : cases) {
    const EinsumDense layer(one.equation, one.output_shape,
                            {.activation = "tanh", .bias_axes = one.bias_axes});
    layer(x);
    randomize(layer);
    EXPECT_EQ(layer.kernel().shape(), one.kernel) << one.equation;
    EXPECT_EQ(layer.bias().shape(), one.bias) << one.equation;
    EXPECT_TRUE(is_close(layer(x), tanh(einsum(one.equation, {x, layer.kernel()}) + layer.bias())));
  }
}

TEST(EinsumDense, RefusesWhatDoesNotFitItsEquation) {
  for (const char* equation : {"ab", "ab,bc", "a...b,bc->a...c", "ab,bc->ad", "ab,bb->ab"})
    EXPECT_TRUE(throws<ValueError>([&] { EinsumDense(equation, 2); }, {"equation", equation}));
  EXPECT_TRUE(
      throws<ValueError>([] { EinsumDense("ab,bc->ac", 2, {.bias_axes = "b"}); }, {"bias"}));
  const Tensor x = ones({2, 3, 4});
  EXPECT_TRUE(throws<ShapeError>([&] { EinsumDense("ab,bc->ac", 2)(x); }, {"(2, 3, 4)"}));
  EXPECT_TRUE(throws<ShapeError>([&] { EinsumDense("abc,cd->abd", 2)(x); }, {"2 sizes"}));
  EXPECT_TRUE(throws<ShapeError>([&] { EinsumDense("abc,cd->abd", {5, 2})(x); }, {"'b'"}));
  EXPECT_TRUE(
      throws<ShapeError>([] { EinsumDense("ab,bc->ac", 2)(Input({kAnySize})); }, {"Input"}));
}

}  // namespace
}  // namespace cornu::test
