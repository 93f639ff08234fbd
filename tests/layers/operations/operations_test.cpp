#include <cmath>
#include <functional>
#include <numbers>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/attention/multi_head_attention.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/flatten.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/operations/internal/op_nodes.h>
#include <cornu/layers/operations/internal/operation_table.h>
#include <cornu/layers/reshaping/reshape.h>
#include <cornu/models/model.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using T = const Tensor&;
using internal::Argument;

struct Expression {
  std::string name;
  std::function<Tensor(T)> of;
  /// For an input of shape (batch, steps, features).
  bool works_step_by_step;
};

std::vector<Expression> expressions() {
  const Tensor row({1.0F, 2.0F, 3.0F, 4.0F}), by_step = noise({3, 4}, 1), matrix = noise({4, 2}, 2);
  return {
      {"Add", [](T x) { return 1.5 + x; }, true},
      {"Multiply", [=](T x) { return x * row; }, true},
      {"Subtract", [=](T x) { return by_step - x; }, false},
      {"Power", [](T x) { return power(x, 2); }, true},
      {"Greater", [](T x) { return x > 0; }, true},
      {"Where", [](T x) { return where(x > 0, x, -1); }, true},
      {"Clip", [](T x) { return clip(x, -0.5, 0.5); }, true},
      {"Cast", [](T x) { return cast(x, DType::int32); }, true},
      {"FullLike", [](T x) { return full_like(x, 7, DType::int64); }, true},
      {"Elu", [](T x) { return elu(x, 0.3); }, true},
      {"Gelu", [](T x) { return gelu(x, false); }, true},
      {"Softmax", [](T x) { return softmax(x); }, true},
      {"Softmax", [](T x) { return softmax(x, 1); }, false},
      {"Mean", [](T x) { return mean(x, -1, true); }, true},
      {"Std",
       [](T x) {
         return stddev(x, {1, 2});
       },
       false},
      {"Argmax", [](T x) { return argmax(x, 2); }, true},
      {"Cumsum", [](T x) { return cumsum(x, 1); }, false},
      {"TopK", [](T x) { return top_k(x, 2)[1]; }, true},
      {"Matmul", [=](T x) { return matmul(x, matrix); }, true},
      {"Reshape",
       [](T x) {
         return reshape(x, {-1, 12});
       },
       false},
      {"Transpose", [](T x) { return swapaxes(x, 1, 2); }, false},
      {"ExpandDims", [](T x) { return expand_dims(x, -2); }, true},
      {"ExpandDims", [](T x) { return expand_dims(x, 1); }, false},
      {"GetItem",
       [](T x) {
         return x[{kEllipsis, Slice{1, 4, 2}}];
       },
       true},
      {"GetItem",
       [](T x) {
         return x[{kAll, -1, kNewAxis}];
       },
       false},
      {"Slice",
       [](T x) {
         return slice(x, {0, 1, 0}, {-1, 2, 3});
       },
       false},
      {"Split",
       [](T x) {
         return split(x, {1, 3}, -1)[1];
       },
       true},
      {"Pad",
       [](T x) {
         return pad(x, {{0, 0}, {1, 0}, {0, 2}}, {.mode = "reflect"});
       },
       false},
      {"Unstack", [](T x) { return unstack(x, 1)[2]; }, false},
      {"Concatenate",
       [](T x) {
         return concatenate({x, -x}, -1);
       },
       true},
      {"Stack",
       [](T x) {
         return stack({x, x}, 1);
       },
       false},
      {"Pad",
       [](T x) {
         return pad(x, {{0, 0}, {1, 0}, {0, 2}}, {.constant_values = 9});
       },
       false},
      {"Take",
       [](T x) {
         return take(x, Tensor({2, 0}), 2);
       },
       false},
      {"OneHot", [](T x) { return one_hot(argmax(x, -1), 4); }, true},
      {"StopGradient", [](T x) { return stop_gradient(x); }, true},
  };
}

TEST(OperationNodes, GiveWhatTheOpGivesOnData) {
  const Tensor data = noise({2, 3, 4}, 3);
  for (const auto& [name, of, works_step_by_step] : expressions()) {
    SCOPED_TRACE(name);
    const Tensor x = Input({3, 4}), y = of(x), want = of(data);
    EXPECT_EQ(y.shape(), want.shape().with(0, kAnySize));
    EXPECT_TRUE(is_same(Model(x, y)(data), want));

    const internal::Node& node = *internal::origin_of(y).node;
    EXPECT_EQ(node.layer->class_name(), name);
    EXPECT_EQ(internal::LayerAccess::works_step_by_step(*node.layer, node.inputs[0].rank()),
              works_step_by_step);
  }
}

TEST(OperationNodes, AreReadBackFromTheirEntries) {
  const Tensor data = noise({2, 3, 4}, 4);
  for (const auto& [name, of, works_step_by_step] : expressions()) {
    SCOPED_TRACE(name);
    const Tensor x = Input({3, 4}), y = of(x);
    Tensors referred;
    const Config entry = internal::operation_entry(*internal::origin_of(y).node, [&](T tensor) {
      referred.push_back(tensor);
      return Config::map({{"class_name", "__keras_tensor__"}, {"config", referred.size() - 1}});
    });
    ASSERT_TRUE(internal::is_operation_entry(entry));
    const Tensors again = internal::apply_operation_entry(
        entry, entry.at("inbound_nodes").as_list()[0],
        [&](const Config& tensor) { return referred.at(tensor.at("config").as_integer()); });
    EXPECT_TRUE(is_same(Model(x, again[internal::origin_of(y).index])(data), of(data)));
  }
}

TEST(OperationNodes, CheckShapesAsTheGraphIsBuilt) {
  EXPECT_TRUE(throws<ShapeError>([] { (void)(Input({3}) + Input({4})); }, {"Add"}));
  EXPECT_TRUE(throws<UnsupportedError>([] { silu_inplace(Input({3})); }, {"symbolic"}));
}

TEST(OperationNodes, KeepAConstantAsItWas) {
  const Tensor x = Input({2}), constant({1.0F, 2.0F});
  const Model model(x, x * constant);
  constant.assign(0);
  EXPECT_TRUE(is_same(model(ones({1, 2})), Tensor({{1.0F, 2.0F}})));
}

TEST(OperationNodes, RefuseAWeightThatTheyWouldFreeze) {
  const Tensor x = Input({2});
  const Weight w(eye(2), "w");
  EXPECT_TRUE(throws<UnsupportedError>([&] { matmul(x, w); }, {"weight", "clone()"}));
  EXPECT_TRUE(throws<UnsupportedError>([&] { matmul(x, transpose(w)); }, {"weight"}));
  EXPECT_TRUE(throws<UnsupportedError>([&] { add(x, w[0]); }, {"weight"}));
  EXPECT_TRUE(matmul(x, w.clone()).is_symbolic());
}

TEST(OperationNodes, RefuseAnOptionTheyDoNotKnow) {
  const Config tensor = Config::map({{"class_name", "__keras_tensor__"}});
  const Config node = Config::map({{"args", Config::list({tensor})}});
  const auto apply = [&](const Config& config) {
    internal::apply_operation_entry(Config::map({{"class_name", "Max"}, {"config", config}}), node,
                                    [](const Config& /*tensor*/) { return Input({3}); });
  };
  EXPECT_TRUE(throws<UnsupportedError>([&] { apply(Config::map({{"where", 1}})); }, {"where"}));
  EXPECT_TRUE(throws<UnsupportedError>([&] { apply(Config::map({{"initial", 1}})); }, {"initial"}));
}

TEST(OperationNodes, TakeTheOptionsOfEarlierReleases) {
  const Tensor x = Input({2}), data({{3.0F, -4.0F}});
  const Config tensor = Config::map({{"class_name", "__keras_tensor__"}});
  const auto apply = [&](const char* name, const Config& config) {
    const Tensors y = internal::apply_operation_entry(
        Config::map({{"class_name", name}, {"config", config}}),
        Config::map({{"args", Config::list({tensor})}}), [&](const Config&) { return Tensor(x); });
    return Model(x, y)(data);
  };
  EXPECT_TRUE(is_same(apply("Threshold", Config::map({{"threshold_value", 1}, {"value", 9}})),
                      Tensor({{3.0F, 9.0F}})));
  EXPECT_TRUE(is_close(apply("RMSNorm", Config::map({{"scale", 2}})), 2 * data / std::sqrt(12.5)));
}

TEST(OpenSizes, StayOpenThroughSlicesAndReshapes) {
  const Tensor x = Input({kAnySize, 3});
  for (const Slice& part : {Slice{.stop = 50}, Slice{.start = 100}, Slice{.step = 10}})
    EXPECT_EQ((x[{kAll, part}].shape()), x.shape());
  EXPECT_EQ((x[{kAll, 5000}].shape()), (Shape{kAnySize, 3}));
  EXPECT_EQ(reshape(x, {-1, 7, 3}).shape(), (Shape{kAnySize, 7, 3}));
  EXPECT_EQ(Reshape({-1, 1024})(x).shape(), (Shape{kAnySize, kAnySize, 1024}));
  EXPECT_TRUE(throws<IndexError>([&] { (void)x[{kAll, 1, 7}]; }, {"7"}));
}

TEST(OpenSizes, TakeTheSizesOfConstantsAndOfAModelsInputs) {
  const Tensor x = Input({kAnySize, 3}), fixed = Input({10, 3});
  EXPECT_EQ((x + ones({10, 3})).shape(), fixed.shape());
  EXPECT_EQ(Model(fixed, Dense(2)(Flatten()(fixed)))(x).shape(), (Shape{kAnySize, 2}));
  EXPECT_EQ(MultiHeadAttention(1, 2)({x, x}, {.attention_mask = ones({1, 10, 10})}).shape().back(),
            3);
}

TEST(OpenSizes, PassThroughWholeModels) {
  const Tensor ids = Input({kAnySize}), line = Input({kAnySize, 1});
  const Model strided(ids, Conv1D(2, 1, {.strides = 50})(Embedding(5, 2)(ids)));
  EXPECT_EQ(strided(Input({kAnySize})).shape(), (Shape{kAnySize, kAnySize, 2}));
  const Model framed(line, Reshape({-1, 7})(line));
  EXPECT_EQ(framed(Input({kAnySize, 1})).shape(), (Shape{kAnySize, kAnySize, 7}));
  const Tensor volume = Input({kAnySize, kAnySize, kAnySize, 64});
  const Model deep(volume,
                   Conv3DTranspose(64, 1, {.strides = 16})(Conv3D(1, 1, {.strides = 16})(volume)));
  EXPECT_EQ(deep(Input({kAnySize, kAnySize, kAnySize, 64})).shape(), volume.shape());
}

TEST(OpenSizes, MayHaveALongestLength) {
  struct Positions : LayerOf<Positions> {
    Embedding table{20, 3};
    Tensor call(const Tensor& x) const override { return x + table(arange(x.shape()[1])); }
  };
  const Tensor x = Input({kAnySize, 3});
  EXPECT_EQ(Positions()(x).shape(), x.shape());
}

TEST(SymbolicCalls, MakeNoCausalMask) {
  const Tensor x = Input({1 << 24, 2});  // Its mask would take a petabyte.
  EXPECT_EQ(MultiHeadAttention(1, 2)({x, x}, {.use_causal_mask = true}).shape(), x.shape());
}

/// Runs an operation that has no function of its own.
Tensor run(std::string_view name, const Tensors& operands, internal::Attributes attributes = {}) {
  const internal::OperationRule& rule = *internal::find_operation(name);
  std::vector<Argument> arguments(operands.begin(), operands.end());
  arguments.resize(internal::words_of(rule.operands).size());
  return rule.run({rule, arguments, Config::map(attributes)}).front();
}

TEST(KerasOperations, AgreeWithTheStandardLibraryAndHaveRightGradients) {
  const std::vector<double> anywhere = {-40, -1.3, -0.2, 0, 1e-3, 0.9, 7};
  const std::vector<double> inside = {-0.95, -0.4, 0, 0.3, 0.9}, above = {1.1, 2, 30};
  const std::vector<std::tuple<std::string, double (*)(double), std::vector<double>>> functions = {
      {"Arctan", std::atan, anywhere}, {"Arcsinh", std::asinh, anywhere},
      {"Arcsin", std::asin, inside},   {"Arccos", std::acos, inside},
      {"Arctanh", std::atanh, inside}, {"Arccosh", std::acosh, above},
      {"Tan", std::tan, inside},       {"Sinh", std::sinh, inside},
      {"Cosh", std::cosh, inside},     {"Exp2", std::exp2, inside},
      {"Log2", std::log2, above},      {"Log10", std::log10, above},
      {"Cbrt", std::cbrt, above},      {"Erfc", std::erfc, inside}};
  for (const auto& row : functions) {
    const std::string& name = std::get<0>(row);
    SCOPED_TRACE(name);
    std::vector<double> want = std::get<2>(row);
    const Tensor x(want);
    for (double& value : want) value = std::get<1>(row)(value);
    EXPECT_TRUE(is_close(run(name, x), Tensor(want), 1e-13, 1e-12));
    EXPECT_TRUE(has_right_gradients([&] { return run(name, x); }, x));
  }
}

TEST(KerasOperations, FindTheAngleInEveryQuadrant) {
  const double far = std::numeric_limits<double>::infinity();
  for (const double y : {-far, -3.0, -0.1, 0.0, 0.1, 3.0, far}) {
    for (const double x : {-far, -2.0, 0.0, 2.0, far}) {
      const double want = std::atan2(y, x), got = run("Arctan2", {Tensor(y), Tensor(x)}).item();
      EXPECT_NEAR(got, want, 1e-14) << y << ", " << x;
    }
  }
}

TEST(KerasOperations, RectifyAsKerasDoesAtTheEdges) {
  const Tensor x({-std::numeric_limits<double>::infinity(), -0.5, 3.0});
  EXPECT_TRUE(is_same(run("ReLU", x, {{"threshold", -1}}), Tensor({0.0, -0.5, 3.0})));
  EXPECT_TRUE(
      is_same(run("ReLU", x, {{"threshold", -1}, {"max_value", 2}}), Tensor({0.0, 0.0, 2.0})));
}

TEST(KerasOperations, RearrangeImages) {
  const Tensor cells = reshape(arange(8.0), {1, 1, 2, 4});
  const Tensor image = run("DepthToSpace", cells, {{"block_size", 2}});
  EXPECT_TRUE(
      is_same(image, reshape(Tensor({0.F, 1.F, 4.F, 5.F, 2.F, 3.F, 6.F, 7.F}), {1, 2, 4, 1})));
  EXPECT_TRUE(is_same(run("SpaceToDepth", image, {{"block_size", 2}}), cells));
  EXPECT_TRUE(is_same(run("ExtractPatches", image, {{"size", 2}}), cells));
  const Config size = Config::list({1, 2});
  EXPECT_TRUE(is_close(run("Resize", image, {{"size", size}}), mean(cells, -1, true)));
  EXPECT_TRUE(throws<UnsupportedError>(
      [&] {
        run("Resize", image, {{"size", size}, {"interpolation", "area"}});
      },
      {"area"}));
  EXPECT_TRUE(throws<ShapeError>(
      [&] {
        run("DepthToSpace", cells, {{"block_size", 3}});
      },
      {"block_size"}));
}

TEST(KerasOperations, AttendToEarlierStepsAlone) {
  const Tensor x = noise({1, 3, 2, 2}, 1, DType::float64);
  const auto attend = [&](T query) {
    return run("DotProductAttention", {query, x, x}, {{"is_causal", true}});
  };
  EXPECT_TRUE(is_close(attend(x * 0), cumsum(x, 1) / reshape(arange(1, 4), {3, 1, 1})));
  EXPECT_TRUE(has_right_gradients([&] { return attend(x); }, x));
}

TEST(KerasOperations, ReorderAsNumPyDoes) {
  const Tensor x({3, 1, 2, 1});
  EXPECT_TRUE(is_same(run("Argsort", x, {{"axis", -1}}), Tensor({1, 3, 2, 0})));
  EXPECT_TRUE(is_same(run("Roll", x, {{"shift", 5}}), Tensor({1, 3, 1, 2})));
  EXPECT_TRUE(is_same(run("Cumprod", x), Tensor({3, 3, 6, 6})));
  EXPECT_TRUE(is_same(run("Diff", x, {{"n", 2}}), Tensor({3, -2})));
  EXPECT_EQ(run("Median", x).item(), 1.5);
  EXPECT_TRUE(std::isnan(run("Median", Tensor({1.0, std::nan(""), 2.0})).item()));
  const Config widths = Config::list({2, 1});
  EXPECT_TRUE(is_same(run("Pad", x, {{"pad_width", widths}, {"mode", "reflect"}}),
                      Tensor({2, 1, 3, 1, 2, 1, 2})));
  EXPECT_TRUE(is_same(run("Pad", x, {{"pad_width", widths}, {"mode", "symmetric"}}),
                      Tensor({1, 3, 3, 1, 2, 1, 1})));
}

}  // namespace
}  // namespace cornu::test
