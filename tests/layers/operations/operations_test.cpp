#include <cmath>
#include <functional>
#include <numbers>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/operations/internal/op_nodes.h>
#include <cornu/layers/operations/internal/operation_table.h>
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
         return pad(x, {{0, 0}, {1, 0}, {0, 2}}, 9);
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

TEST(KerasOperations, ReorderAsNumPyDoes) {
  const Tensor x({3, 1, 2, 1});
  EXPECT_TRUE(is_same(run("Argsort", x, {{"axis", -1}}), Tensor({1, 3, 2, 0})));
  EXPECT_TRUE(is_same(run("Roll", x, {{"shift", 5}}), Tensor({1, 3, 1, 2})));
  EXPECT_TRUE(is_same(run("Cumprod", x), Tensor({3, 3, 6, 6})));
  EXPECT_TRUE(is_same(run("Diff", x, {{"n", 2}}), Tensor({3, -2})));
  EXPECT_EQ(run("Median", x).item(), 1.5);
  const Config widths = Config::list({2, 1});
  EXPECT_TRUE(is_same(run("Pad", x, {{"pad_width", widths}, {"mode", "reflect"}}),
                      Tensor({2, 1, 3, 1, 2, 1, 2})));
  EXPECT_TRUE(is_same(run("Pad", x, {{"pad_width", widths}, {"mode", "symmetric"}}),
                      Tensor({1, 3, 3, 1, 2, 1, 1})));
}

}  // namespace
}  // namespace cornu::test
