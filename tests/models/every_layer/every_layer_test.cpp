// The checks that every layer must pass. The layers are listed in entries.cpp.

#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/registry.h>
#include <cornu/framework/logging.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/framework/strings.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/layers/input.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/models/model.h>
#include <cornu/models/saving/internal/json.h>
#include <cornu/tests/models/every_layer/entries.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/costs/costs.h>

namespace cornu::test {

std::ostream& operator<<(std::ostream& stream, const Entry& entry) {
  return stream << entry.class_name << " {" << entry.options << "}";
}

namespace {

template <class Change>
Tensors each(Tensors tensors, const Change& change) {
  for (Tensor& tensor : tensors) tensor = change(tensor);
  return tensors;
}

/// Whether an input has steps. One that has none is the same for all the steps of the first.
bool has_steps(const Tensor& x) { return x.rank() > 1 && x.shape()[1] == 4; }

class EveryLayer : public ::testing::TestWithParam<Entry> {
 protected:
  void SetUp() override {
    register_lambda("cube", [](const Tensor& x) { return x * square(x); });
    set_log_sink([this](LogLevel /*level*/, std::string_view message) {
      lost_masks_ += message.find("was given a mask") != std::string_view::npos ? 1 : 0;
    });
  }
  void TearDown() override {
    set_log_sink({});
    set_dtype_policy(DType::float32);
  }

  static const Entry& entry() { return GetParam(); }
  static bool trains() { return entry().limit != Limit::inference_only; }
  static bool is_smooth() { return entry().limit == Limit::none || !trains(); }

  static Tensors data(int batch, DType dtype = DType::float32, int seed = 1) {
    Tensors inputs;
    for (const Shape& sample : entry().inputs) {
      const Shape shape = sample.inserted(0, batch);
      std::vector<std::string> texts = {"a", "b a", "b"};
      texts.resize(batch);
      inputs.push_back(entry().values == Values::reals ? cast(noise(shape, ++seed), dtype)
                       : entry().values == Values::ids
                           ? random::randint(shape, 0, 6, {.seed = ++seed})
                           : string_tensor(texts, shape));
    }
    return inputs;
  }
  static Tensors symbols(DType dtype = DType::float32) {
    return each(data(1, dtype),
                [](const Tensor& x) { return Input(x.shape().without(0), x.dtype()); });
  }

  /// Built, and with the same weights under every policy. None has its usual first value.
  static AnyLayer make(const DTypePolicy& policy = DType::float32) {
    set_dtype_policy(policy);  // It reaches the layers inside a wrapper too.
    const Config options = internal::parse_json("{" + entry().options + "}", "the entry");
    AnyLayer layer = AnyLayer::from_config(
        Config::map({{"class_name", entry().class_name}, {"config", options}}));
    (*layer)(symbols());
    set_dtype_policy(DType::float32);
    int seed = 100;
    for (const Weight& weight : layer->weights()) {
      const Tensor values = 0.5 * noise(weight.shape(), ++seed);
      if (is_floating(weight.dtype())) weight.assign(weight.trainable() ? values : exp(values));
    }
    return layer;
  }

  /// What a gradient can be taken with respect to.
  static Tensors sources(const Layer& layer, const Tensors& inputs) {
    Tensors all = layer.trainable_weights();
    if (entry().values == Values::reals) all.insert(all.end(), inputs.begin(), inputs.end());
    return all;
  }
  /// The result of a training call, and then its gradients.
  static Tensors both_ways(const Layer& layer, const Tensors& inputs) {
    const auto forward = [&] { return layer(inputs, {.training = trains()}); };
    if (!is_smooth() || sources(layer, inputs).empty()) return forward();
    const Tensor direction = cast(noise(entry().output.inserted(0, 2), 9), layer.compute_dtype());
    auto [value, results] = value_and_grad(forward, sources(layer, inputs), direction);
    results.insert(results.begin(), value);
    return results;
  }

  static void check_shapes() {
    const AnyLayer layer = make();
    const Tensor symbol = (*layer)(symbols());
    EXPECT_EQ(symbol.shape(), entry().output.inserted(0, kAnySize));
    for (const int batch : {0, 1, 3}) {
      const Tensor y = (*layer)(data(batch), {.training = trains() && batch != 1});
      EXPECT_EQ(y.shape(), entry().output.inserted(0, batch));
      EXPECT_EQ(y.dtype(), symbol.dtype());
    }
  }

  static void check_layouts_and_rows() {
    const AnyLayer layer = make();
    const Tensors inputs = data(3);
    const Tensor want = (*layer)(inputs);
    const auto by_columns = [](const Tensor& x) { return transpose(transpose(x).clone()); };
    EXPECT_TRUE(is_close((*layer)(each(inputs, by_columns)), want, 1e-5)) << "with strided inputs";
    const Tensors row = each(inputs, [](const Tensor& x) { return x[Slice{1, 2}]; });
    EXPECT_TRUE(is_close((*layer)(row)[0], want[1], 1e-5)) << "for a row on its own";
  }

  static void check_steps() {
    const AnyLayer layer = make();
    const Tensors inputs = data(2);
    if (!internal::LayerAccess::works_step_by_step(*layer, inputs[0].rank())) return;
    const Tensors step = each(inputs, [](const Tensor& x) {
      return has_steps(x) ? x[{kAll, Slice{-1}}] : x;
    });
    EXPECT_TRUE(is_close((*layer)(step), (*layer)(inputs)[{kAll, Slice{-1}}], 1e-5))
        << "for a step on its own";
  }

  static void check_gradients() {
    const AnyLayer layer = make(DType::float64);
    const Tensors inputs = data(2, DType::float64), all = sources(*layer, inputs);
    if (!is_smooth() || all.empty()) return;
    // A layer that draws is made anew for each call, so that its seed gives the same values.
    const bool draws = entry().options.find("seed") != std::string::npos;
    const auto train = [&] {
      return (*(draws ? layer.recreate() : layer))(inputs, {.training = trains()});
    };
    EXPECT_TRUE(has_right_gradients(train, all));
  }

  void check_masks() {
    if (entry().mask == MaskRole::none) return;
    const AnyLayer layer = make();
    if (entry().mask == MaskRole::makes) {
      EXPECT_EQ((*layer)(data(2)).mask().shape(), (Shape{2, 4}));
      return;
    }
    const Tensor mask({{true, true, false, false}, {false, true, false, true}});
    const auto at_kept_steps = [&](const Tensor& x, const Operand& elsewhere) {
      Tensor kept = mask;
      while (kept.rank() < x.rank()) kept = expand_dims(kept, -1);
      return where(kept, x, elsewhere);
    };
    const auto padded_with = [&](double value) {
      return (*layer)(each(data(2), [&](const Tensor& x) {
        return has_steps(x) ? at_kept_steps(x, value).with_mask(mask) : x;
      }));
    };
    const Tensor y = padded_with(0), other = padded_with(5);
    const MaskRole role = entry().mask;
    EXPECT_EQ(lost_masks_, role == MaskRole::drops ? 1 : 0);
    ASSERT_EQ(y.mask().defined(), role == MaskRole::passes || role == MaskRole::carries);
    if (role == MaskRole::ends) {
      EXPECT_TRUE(is_close(other, y));
    } else if (role != MaskRole::drops) {
      EXPECT_TRUE(is_same(y.mask(), mask));
      EXPECT_EQ(static_cast<bool>(is_close(at_kept_steps(other, 0), at_kept_steps(y, 0))),
                role == MaskRole::passes);
    }
  }

  static void check_saving() {
    const AnyLayer layer = make();
    const Tensors inputs = symbols();
    const Model model(inputs, (*layer)(inputs));
    const ScratchFolder folder;
    model.save(folder / "model.keras");
    const Model loaded = load_model(folder / "model.keras"), cloned = model.clone();
    EXPECT_TRUE(is_same(loaded.predict(data(2)), model.predict(data(2))));
    const Tensor want = model(data(2), {.training = trains()});
    EXPECT_TRUE(is_same(loaded(data(2), {.training = trains()}), want));
    EXPECT_TRUE(is_same(cloned(data(2), {.training = trains()}), want));
  }

  static void check_policies() {
    const Tensor exact = (*make(DType::float64))(data(2));
    for (const DTypePolicy policy : {"float64", "float16", "mixed_float16", "mixed_bfloat16"}) {
      SCOPED_TRACE(policy.name());
      const AnyLayer layer = make(policy);
      const Tensor y = (*layer)(data(2));
      EXPECT_TRUE(entry().limit == Limit::indices ? is_integer(y.dtype())
                                                  : y.dtype() == policy.compute_dtype())
          << y.dtype();
      if (is_smooth()) {
        EXPECT_TRUE(is_close(y, exact, 3e-2, 2e-2));
      }
      for (const Weight& weight : layer->trainable_weights())
        EXPECT_EQ(weight.dtype(), policy.variable_dtype());
      const Tensors results = both_ways(*layer, data(2));
      EXPECT_EQ(results[0].dtype(), y.dtype());
      for (const Tensor& result : results) EXPECT_TRUE(all(isfinite(result)).item<bool>());
    }
  }

  /// A plan that was recorded on some values must serve for others.
  static void check_plans() {
    for (const DTypePolicy policy : {"float32", "float64", "mixed_float16"}) {
      SCOPED_TRACE(policy.name());
      const Tensors inputs = symbols();
      const Model model(inputs, (*make(policy))(inputs));
      for (int seed = 1; seed < 40; seed += 10) {
        const Tensors x = data(2, DType::float32, seed);
        const Tensor want = model(x), y = zeros_like(want).to(Device());
        EXPECT_TRUE(is_same(model.predict(x), want));
        const std::vector<InputBuffer> buffers(x.begin(), x.end());
        const ::testing::AssertionResult free = is_free([&] { model.predict_into(buffers, y); });
        EXPECT_TRUE(is_close(y, want, policy.compute_dtype() == DType::float16 ? 1e-2 : 1e-5));
        if (seed == 1 || default_device() != Device()) continue;
        EXPECT_EQ(static_cast<bool>(free), !reads_values()) << free.message();
        EXPECT_EQ(costs_of([&] { model(x); }).locks, 0);
      }
    }
  }
  /// Whether it works on the host's copy of its input, so that no plan can hold it.
  static bool reads_values() {
    const std::vector<std::string> readers = {"ContrastLimitedAdaptiveHistogramEqualization",
                                              "IntegerLookup", "StringLookup", "TextVectorization"};
    return std::find(readers.begin(), readers.end(), entry().class_name) != readers.end();
  }

  /// It compares something only where the default device is not the CPU.
  static void check_devices() {
    if (default_device() == Device()) return;
    const AnyLayer moved = make();
    moved->to(Device());
    const Tensors on_host = each(data(2), [](const Tensor& x) { return x.to(Device()); });
    const Tensors got = both_ways(*make(), on_host), want = both_ways(*moved, on_host);
    EXPECT_EQ(want[0].device(), Device());
    if (entry().values == Values::reals && entry().limit != Limit::indices) {
      EXPECT_EQ(got[0].device(), default_device());
    }
    for (std::size_t i = 0; i < got.size(); ++i) EXPECT_TRUE(is_close(got[i], want[i], 2e-5)) << i;
  }

 private:
  int lost_masks_ = 0;
};

// One test for each layer, as ctest starts a process for each test.
TEST_P(EveryLayer, PassesTheCommonChecks) {
  EXPECT_NO_THROW(check_shapes());
  EXPECT_NO_THROW(check_layouts_and_rows());
  EXPECT_NO_THROW(check_steps());
  EXPECT_NO_THROW(check_gradients());
  EXPECT_NO_THROW(check_masks());
  EXPECT_NO_THROW(check_saving());
  EXPECT_NO_THROW(check_policies());
  EXPECT_NO_THROW(check_plans());
  EXPECT_NO_THROW(check_devices());
}

INSTANTIATE_TEST_SUITE_P(Registered, EveryLayer, ::testing::ValuesIn(entries()),
                         [](const auto& named) {
                           return named.param.class_name + "_" + std::to_string(named.index);
                         });

TEST(EveryRegisteredLayer, HasAnEntry) {
  for (const std::string& name : internal::known_names(Layer::kFamily, true)) {
    if (name == "Functional" || name == "InputLayer") continue;  // Each entry is saved with them.
    const auto covers = [&](const Entry& entry) {
      return entry.class_name == name || entry.options.find('"' + name + '"') != std::string::npos;
    };
    EXPECT_TRUE(std::any_of(entries().begin(), entries().end(), covers))
        << name << " needs a line in tests/models/every_layer/entries.cpp";
  }
}

}  // namespace
}  // namespace cornu::test
