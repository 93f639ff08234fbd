#include <cornu/framework/custom_gradient.h>
#include <cornu/framework/gradients.h>
#include <cornu/layers/core/lambda.h>
#include <cornu/tests/models/graph/fixtures.h>

namespace cornu::test {

namespace {

struct Tagger : ModelOf<Tagger> {
  explicit Tagger(int tags = 2) : tags_(tags) { configured(); }

  Tensor call(const Tensor& x) const override { return head(gru(words(x))) * scale; }
  void build(const Shape& /*input*/) const override {
    add_weight(scale, "scale", {}, {.initializer = "ones"});
  }
  void describe(Fields& fields) override { fields.option("tags", tags_); }
  void configured() override { head = Dense(tags_); }

  Embedding words{7, 3, {.mask_zero = true}};
  GRU gru{2};
  Dense head{1};
  Weight scale;

 private:
  int tags_;
};

struct Difference : ModelOf<Difference> {
  Tensors call_all(const Tensors& inputs, const CallOptions& /*options*/) const override {
    return {{"gap", dense(inputs["a"] - inputs["b"])}, {"a", inputs["a"]}};
  }
  Dense dense{1};
};

/// Takes its graph from whoever makes it, or from a file.
struct Doubling : ModelOf<Doubling> {
  using ModelOf::ModelOf;
  Tensor call(const Tensor& x) const override { return 2 * Model::call(x); }
  void train_step(const Batch& batch) const override {
    ++*steps;
    Model::train_step(batch);
  }
  Shared<int> steps;
};

/// Makes its graph itself, and keeps one of the layers.
struct Assembled : ModelOf<Assembled> {
  explicit Assembled(const char* activation = "tanh")
      : Assembled(Input({3}), Dense(2, {.activation = activation})) {}
  Assembled(const Tensor& x, const Dense& layer) : ModelOf(x, layer(x)), dense(layer) {}
  Dense dense;
};

struct Careless : Model {
  using Model::Model;
};

TEST(Subclass, TrainsSavesLoadsAndClones) {
  register_class<Tagger>();
  const Tagger tagger(4);
  const Model model = tagger;  // NOLINT(performance-*): the copy is what is tested.
  const Tensor x = padded_ids(), y = noise({3, 4}, 1);
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const double before = model.train_on_batch(x, y)["loss"];
  EXPECT_LT(model.test_on_batch(x, y)["loss"], before);
  EXPECT_NE(tagger.scale.item(), 1);
  EXPECT_TRUE(model.name().starts_with("tagger"));
  EXPECT_TRUE(mentions(model.summary(), {"(GRU)", "(None, 4)"}));
  EXPECT_EQ(model.explain({.batch_size = 8}).rows.size(), 1);

  for (const Model& twin : {reloaded(model), reloaded(model, "a.h5"), model.clone()}) {
    EXPECT_EQ(twin.class_name(), "Tagger");
    EXPECT_TRUE(is_same(twin.predict(x), tagger.predict(x)));
    EXPECT_FALSE(Tagger::from(twin).scale.is(tagger.scale));
  }
  const Tensor input = ids_input("ids");
  EXPECT_TRUE(is_same(reloaded(Model(input, model(input)))(x), tagger(x)));
  EXPECT_TRUE(throws<ValueError>([&] { Tagger::from(Sequential()); }, {"Tagger"}));
}

TEST(Subclass, RemembersTheNamesOfItsFirstCall) {
  register_class<Difference>();
  const Difference model;
  const Tensor a = noise({2, 3}, 1), b = noise({2, 3}, 2);
  const Tensor want = model.outputs({{"a", a}, {"b", b}})["gap"];
  EXPECT_TRUE(is_same(want, model.dense(a - b)));
  for (const Model& twin : {reloaded(model), Model(model.clone())}) {
    EXPECT_TRUE(is_same(twin.outputs({{"b", b}, {"a", a}})["gap"], want));
    EXPECT_TRUE(is_same(twin.outputs({a, b})["gap"], want));
  }
}

TEST(Subclass, KeepsItsOverridesInEveryKindOfCopy) {
  register_class<Doubling>();
  const Tensor input = Input({3}), x = noise({2, 3}, 1);
  const Dense dense(1);
  const Doubling mine(input, dense(input));
  Model assigned = Sequential();
  assigned = mine;
  const Model from_handle = AnyLayer(assigned);
  for (const Model& model : {Model(mine), assigned, from_handle, reloaded(mine), assigned.clone()})
    EXPECT_TRUE(is_same(model(x), 2 * dense(x)));

  assigned.compile({.optimizer = "sgd", .loss = "mse"});
  assigned.fit(x, ones({2, 1}), {.batch_size = 1, .verbose = 0});
  from_handle.train_on_batch(x, ones({2, 1}));
  EXPECT_EQ(*mine.steps, 3);

  const Careless careless(input, dense(input));
  EXPECT_TRUE(throws<StateError>([&] { assigned = careless; }, {"ModelOf<Careless>"}));
}

TEST(Subclass, KeepsTheGraphThatItsConstructorMakesOnlyIfItIsTheSavedOne) {
  register_class<Assembled>();
  const Assembled model;
  const Tensor x = noise({2, 3}, 1);
  EXPECT_TRUE(is_same(Assembled::from(reloaded(model)).dense(x), model(x)));
  EXPECT_TRUE(throws<FileError>([] { reloaded(Assembled("relu")); }, {"other layers", "Blank"}));
}

TEST(Lambda, RunsAndClonesButIsSavedOnlyUnderAName) {
  const auto product = [](const Tensors& xs) { return xs[0] * xs[1]; };
  const Tensor a = Input({3}), x = noise({2, 3}, 1);
  const Model unnamed(a, Lambda(product)({a, Lambda([](const Tensor& t) { return t + 1; })(a)}));
  EXPECT_TRUE(is_same(unnamed.clone()(x), x * (x + 1)));
  EXPECT_TRUE(throws<UnsupportedError>([&] { reloaded(unnamed); }, {"register_lambda"}));

  EXPECT_TRUE(throws<ValueError>([] { Lambda("product"); }, {"product", "register_lambda"}));
  register_lambda("product", product);
  EXPECT_TRUE(is_same(reloaded(Model(a, Lambda("product")({a, a})))(x), x * x));
}

TEST(Lambda, OfKerasNeedsAStandIn) {
  const Config code =
      Config::map({{"class_name", "__lambda__"}, {"config", Config::map({{"code", "4wEA"}})}});
  const Config saved =
      Config::map({{"module", "keras.layers"},
                   {"class_name", "Lambda"},
                   {"config", Config::map({{"name", "halve"}, {"function", code}})}});
  EXPECT_TRUE(throws<UnsupportedError>([&] { AnyLayer::from_config(saved); },
                                       {"register_lambda(\"halve\""}));
  register_lambda("halve", [](const Tensor& x) { return x / 2; });
  EXPECT_EQ((*AnyLayer::from_config(saved))(Tensor(3.0F)).item(), 1.5);
}

Tensor scaled_square(const Tensor& x, const Tensor& scale) {
  return custom_gradient(
      {x, scale}, [](const Tensors& in) { return in[0] * in[0] * in[1]; },
      [](const Tensor& upstream, const Tensors& in, const Tensor& output) -> Tensors {
        return {2 * upstream * in[0] * in[1], sum(upstream * output) / in[1]};
      });
}

TEST(CustomGradient, AgreesWithDifferencesToTheSecondOrder) {
  const Tensor x = noise({3}, 1, DType::float64), scale = noise({}, 2, DType::float64);
  const auto function = [&] { return scaled_square(x, scale); };
  EXPECT_TRUE(has_right_gradients(function, {x, scale}));
  EXPECT_TRUE(has_right_gradients([&] { return grad(function, scale).front(); }, {x, scale}));
}

TEST(CustomGradient, TakesThePlaceOfTheTrueOneInAModel) {
  const Lambda reversal([](const Tensor& x) {
    return custom_gradient(
        x, [](const Tensors& in) { return in[0]; },
        [](const Tensor& upstream, const Tensors&, const Tensor&) { return -3 * upstream; });
  });
  const Sequential model{Input({2}), reversal};
  const Tensor x = noise({1, 2}, 1);
  const auto [value, gradients] = value_and_grad([&] { return model(x); }, x);
  EXPECT_TRUE(is_same(value, x));
  EXPECT_TRUE(is_close(gradients[0], -3 * ones({1, 2})));
}

TEST(CustomGradient, RefusesWhatWouldLoseOrGarbleAGradient) {
  const Tensor x = ones({2});
  const auto differentiate = [&](const Tensor& captured, const Tensors& returned) {
    const auto function = [&](const Tensors& in) { return in[0] * captured; };
    const auto gradient = [&](const Tensor&, const Tensors&, const Tensor&) { return returned; };
    grad([&] { return custom_gradient(x, function, gradient); }, x);
  };
  EXPECT_TRUE(throws<ValueError>([&] { differentiate(x, x); }, {"captured"}));
  EXPECT_TRUE(throws<ValueError>([&] { differentiate(ones({2}), {x, x}); }, {"returned 2"}));
  EXPECT_TRUE(throws<ShapeError>([&] { differentiate(ones({2}), ones({3})); }, {"(2,)", "(3,)"}));
}

}  // namespace

}  // namespace cornu::test
