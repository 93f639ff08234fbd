// Each seed gives a model, a batch and a mask. A failure prints the model's JSON.

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include <cornu/framework/gradients.h>
#include <cornu/framework/logging.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/layers/attention/multi_head_attention.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/input.h>
#include <cornu/layers/merging/merge.h>
#include <cornu/layers/normalization/batch_normalization.h>
#include <cornu/layers/recurrent/bidirectional.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/layers/recurrent/simple_rnn.h>
#include <cornu/layers/recurrent/time_distributed.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

/// A cell that no backend knows, and so is traced.
struct Leaky : CellOf<Leaky> {
  Weight kernel, recurrent_kernel;
  std::int64_t units = 1;

  Leaky() = default;
  explicit Leaky(std::int64_t width) : units(width) {}
  void describe(Fields& fields) override { fields.required("units", units); }
  std::vector<std::int64_t> state_size() const override { return {units}; }
  void build(const Shape& input) const override {
    add_weight(kernel, "kernel", {input.back(), units});
    add_weight(recurrent_kernel, "recurrent_kernel", {units, units});
  }
  CellOutput step(const Tensor& x, const Tensors& states) const override {
    const Tensor h =
        0.5 * states[0] + tanh(matmul(x, kernel) + matmul(states[0], recurrent_kernel));
    return {h, {h}};
  }
};

class Maker {
 public:
  explicit Maker(int seed) : random_(seed), is_plain_(seed % 4 == 0) {}

  Model model() {
    const Tensor input =
        features_ == 0 ? Input({kAnySize}, DType::int32) : Input({kAnySize, features_});
    Tensor x = features_ == 0 ? Embedding(kTokens, size(), {.mask_zero = !is_plain_})(input)
                              : Masking()(input);
    for (int blocks = below(3); blocks > 0; --blocks) x = block(x);
    Model made(input, Dense(2)(recurrent(x, below(2) == 0)));
    for (const Weight& weight : made.trainable_weights())
      weight.assign(weight + 0.1 * noise(weight.shape(), below(1000)));
    made.compile(
        {.optimizer = pick({"sgd", "adam", "rmsprop", "nadam", "adagrad"}), .loss = "mse"});
    return made;
  }

  /// Padded on the right, on the left, anywhere or nowhere. A row may be all padding.
  Tensor batch() {
    const int rows = pick({1, 2, 3, 7, 13}), steps = pick({1, 2, 5, 9});
    const int padding = is_plain_ ? 0 : below(4);
    std::vector<int> ids;
    for (int row = 0; row < rows; ++row) {
      const int length = below(steps + 1);
      for (int step = 0; step < steps; ++step) {
        const bool kept[] = {true, step<length, step >= length, below(3)> 0};
        ids.push_back(kept[padding] ? 1 + below(kTokens - 1) : 0);
      }
    }
    Tensor tokens(ids, {rows, steps});
    if (features_ == 0) return tokens;
    return where(expand_dims(tokens, -1) > 0, noise({rows, steps, features_}, below(1000)), 0);
  }

 private:
  static constexpr int kTokens = 6;

  int below(int count) { return static_cast<int>(random_() % count); }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[random_() % choices.size()];
  }
  int size() { return pick({1, 3, 8, 17}); }
  /// Never in a plain model, which a library's kernels must be able to run.
  bool rarely() { return below(3) == 0 && !is_plain_; }

  template <class Options>
  Options cell_options(bool sequences) {
    Options options;
    if (rarely()) options.activation = pick({"softsign", "sigmoid", "elu"});
    options.use_bias = !rarely();
    if (rarely()) options.dropout = 0.25;
    if (rarely()) options.recurrent_dropout = 0.25;
    if constexpr (requires { options.reset_after; }) options.reset_after = !rarely();
    options.seed = below(1000);
    options.return_sequences = sequences;
    options.go_backwards = below(3) == 0;
    options.zero_output_for_mask = rarely();
    return options;
  }

  Tensor recurrent(const Tensor& x, bool sequences) {
    const int units = size();
    const auto apply = [&](const RNN& layer) {
      if (below(2) == 0 || layer.go_backwards()) return layer(x);
      return Bidirectional(layer, {.merge_mode = pick({"concat", "sum", "mul", "ave"})})(x);
    };
    switch (below(is_plain_ ? 2 : 5)) {
      case 0:
        return apply(LSTM(units, cell_options<LSTMOptions>(sequences)));
      case 1:
        return apply(GRU(units, cell_options<GRUOptions>(sequences)));
      case 2:
        return apply(SimpleRNN(units, cell_options<SimpleRNNOptions>(sequences)));
      case 3:
        return apply(RNN(Leaky(units), {.return_sequences = sequences}));
      default:
        return apply(RNN({GRUCell(size()), LSTMCell(units)}, {.return_sequences = sequences}));
    }
  }

  Tensor block(const Tensor& x) {
    const std::int64_t width = x.shape().back();
    switch (below(8)) {
      case 0:
        return TimeDistributed(Dense(size(), {.activation = "silu"}))(x);
      case 1:
        return Sequential{Dropout(0.25, {.seed = 1}), Dense(size(), {.trainable = false})}(x);
      case 2: {
        const Dense shared(width, {.activation = "tanh"});
        return Add()({x, shared(shared(x))});
      }
      case 3:
        return MultiHeadAttention(2, 2)({x, x});
      case 4:
        return BatchNormalization({.epsilon = 0.5})(x);
      default:
        return recurrent(x, true);
    }
  }

  std::mt19937 random_;
  bool is_plain_;
  int features_ = pick({0, 0, 1, 5});
};

Model from_bytes(const std::vector<std::uint8_t>& bytes) {
  return load_model_from_memory(bytes.data(), bytes.size());
}

/// A first and a warm prediction, then a training call and its gradients.
Tensors results_of(const Model& model, const Tensor& x) {
  Tensors results{model.predict(x), model.predict(x)};
  const auto [value, gradients] =
      value_and_grad([&] { return model(x, {.training = true}); }, model.trainable_weights(),
                     noise(results[0].shape(), 1));
  results.push_back(value);
  results.insert(results.end(), gradients.begin(), gradients.end());
  return results;
}

Tensors state_of(const Model& model) {
  Tensors state = model.get_weights();
  for (const Weight& variable : model.optimizer()->variables()) state.push_back(variable.clone());
  return state;
}

void expect_same(const Tensors& got, const Tensors& want) {
  ASSERT_EQ(got.size(), want.size());
  for (std::size_t i = 0; i < got.size(); ++i)
    EXPECT_TRUE(is_same(got[i], want[i])) << "tensor " << i;
}

class RandomModel : public ::testing::TestWithParam<int> {
 protected:
  static void SetUpTestSuite() {
    register_class<Leaky>();
    set_log_level(LogLevel::error);
  }
  Model make() {
    set_random_seed(GetParam());
    return maker.model();
  }

  Maker maker{GetParam()};
  const Model model = make();
  const Tensor x = maker.batch();
};

INSTANTIATE_TEST_SUITE_P(Seeds, RandomModel, ::testing::Range(0, 40));

TEST_P(RandomModel, GivesTheSameValuesAndGradientsOnEveryPath) {
  SCOPED_TRACE(model.to_json());
  // Each copy starts its dropout from the same seeds.
  const auto results_on = [&](Path path) {
    const Model twin = from_bytes(model.save_to_memory());
    twin.set_path(path);
    return results_of(twin, x);
  };
  const Tensors want = results_on(Path::unrolled);
  for (const Path path : {Path::automatic, Path::fused, Path::onednn}) {
    Tensors got;
    try {
      got = results_on(path);
    } catch (const Error& error) {
      // Only the library may decline, and it says why.
      ASSERT_EQ(path, Path::onednn) << error.what();
      EXPECT_TRUE(mentions(error.what(), {"onednn"}));
      continue;
    }
    ASSERT_EQ(got.size(), want.size());
    for (std::size_t i = 0; i < got.size(); ++i) {
      const double scale = std::max(1.0, max(abs(want[i])).item());
      EXPECT_TRUE(is_close(got[i], want[i], 2e-5 * scale, 0))
          << to_string(path) << ", result " << i;
    }
  }
}

TEST_P(RandomModel, IsUnchangedByASaveAndALoad) {
  SCOPED_TRACE(model.to_json());
  const Tensor y = noise(model.predict(x).shape(), 2);
  model.train_on_batch(x, y);
  const Model rebuilt = model_from_json(model.to_json());
  rebuilt.compile({.optimizer = model.optimizer().recreate(), .loss = "mse"});
  const std::vector<std::uint8_t> weights = model.save_to_memory(".weights.h5");
  rebuilt.load_weights_from_memory(weights.data(), weights.size());

  const Model twins[] = {from_bytes(model.save_to_memory(".keras")),
                         from_bytes(model.save_to_memory(".h5")), rebuilt};
  for (const Model& twin : twins) {
    EXPECT_EQ(twin.summary(), model.summary());
    for (const AnyLayer& layer : model.layers())
      EXPECT_TRUE(twin.get_layer(layer->name())->get_config() == layer->get_config())
          << layer->name();
    expect_same(state_of(twin), state_of(model));
    EXPECT_TRUE(is_close(twin.predict(x), model.predict(x)));
    // No file holds the place in a stream of dropout, so these agree only with each other.
    twin.train_on_batch(x, y);
    expect_same(state_of(twin), state_of(twins[0]));
  }
}

}  // namespace
}  // namespace cornu::test
