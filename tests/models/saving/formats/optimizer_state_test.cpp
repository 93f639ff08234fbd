#include <sstream>

#include <cornu/framework/internal/message.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/models/saving/internal/json.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/models/saving/formats/old_files.h>

namespace cornu::test {
namespace {

using internal::text;
using StoredOptimizers = Formats;

/// "K2" and "B2" are slots of the kernel and the bias that hold 2, "U0" is an unused one, and
/// anything else is a scalar.
Tensors variables(const std::string& words) {
  Tensors values;
  std::istringstream stream(words);
  for (std::string word; stream >> word;) {
    const bool is_slot = word[0] >= 'A';
    const Shape shape = word[0] == 'K'   ? Shape{3, 2}
                        : word[0] == 'B' ? Shape{2}
                        : is_slot        ? Shape{1}
                                         : Shape{};
    values.push_back(full(shape, std::stod(word.substr(is_slot ? 1 : 0))));
  }
  return values;
}

void expect_variables(const Model& model, const std::string& words) {
  ASSERT_TRUE(model.optimizer().has_value());
  const std::vector<Weight> got = model.optimizer()->variables();
  const Tensors wanted = variables(words);
  ASSERT_EQ(got.size(), wanted.size());
  for (std::size_t i = 0; i < got.size(); ++i)
    EXPECT_TRUE(is_close(cast(got[i], DType::float32), wanted[i])) << got[i].path();
}

struct Row {
  std::string version, type, options, stored, wanted = {};
};

OldFile file_for(const Row& row, std::string_view policy = "float32") {
  const std::string dense = entry("Dense", "d", text("'units': 2, 'dtype': '{}'", policy));
  return {.model = sequential({input_entry("x", "3"), dense}),
          .layers = {{"d", arrays(variables("K1 B0"))}},
          .version = row.version,
          .training = text("{{'loss': 'mse', 'metrics': [], 'optimizer_config': "
                           "{{'class_name': '{}', 'config': {{{}}}}}}}",
                           row.type, row.options),
          .optimizer = variables(row.stored)};
}

constexpr char kFirst[] = "'lr': 0.5, 'decay': 0.0";
constexpr char kLegacy[] = "'name': 'it', 'learning_rate': 0.5, 'decay': 0.0";
constexpr char kNewest[] = "'name': 'it', 'learning_rate': 0.5, 'is_legacy_optimizer': false";

std::string with(const char* options, const char* more) { return text("{}, {}", options, more); }

TEST_F(StoredOptimizers, OfEveryKeras2AreRestored) {
  const Row rows[] = {
      {"2.0.4", "Adam", kFirst, "7 B1 K1 B2 K2", "7 .5 K1 K2 B1 B2"},
      {"2.0.8", "Adam", kFirst, "7 K1 B1 K2 B2", "7 .5 K1 K2 B1 B2"},
      {"2.2.4", "Adam", with(kFirst, "'amsgrad': false"), "7 K1 B1 K2 B2 U0 U0",
       "7 .5 K1 K2 B1 B2"},
      {"2.2.4", "Adam", with(kFirst, "'amsgrad': true"), "7 K1 B1 K2 B2 K3 B3",
       "7 .5 K1 K2 B1 B2 K3 B3"},
      {"2.2.4", "SGD", with(kFirst, "'momentum': 0.0"), "7 K1 B1", "7 .5"},
      {"2.2.4", "RMSprop", kFirst, "K1 B1", "0 .5 K1 B1"},
      {"2.3.1", "RMSprop", "'learning_rate': 0.5, 'decay': 0.0", "7 K1 B1", "7 .5 K1 B1"},
      {"2.2.4", "Adadelta", kFirst, "K1 B1 K2 B2", "0 .5 K1 K2 B1 B2"},
      {"2.2.4-tf", "Nadam", "'lr': 0.5, 'schedule_decay': 0.004", "7 K1 B1 K2 B2",
       "7 .5 K1 K2 B1 B2 1"},
      {"2.4.0", "Nadam", "'name': 'it', 'learning_rate': 0.5, 'decay': 0.004", "7 .25 K1 B1 K2 B2",
       "7 .5 K1 K2 B1 B2 .25"},
      {"2.9.0", "RMSprop", with(kLegacy, "'momentum': 0.5, 'centered': true"),
       "7 K1 B1 K2 B2 K3 B3", "7 .5 K1 B1 K2 B2 K3 B3"},
      {"2.9.0", "Adam", "'name': 'it', 'learning_rate': 0.5, 'decay': 0.1", "7 K1 B1 K2 B2",
       "7 K1 K2 B1 B2"},
      {"2.15.0", "Custom>Adam", kNewest, "7 K1 K2 B1 B2", "7 .5 K1 K2 B1 B2"},
      {"2.15.0", "Custom>Adam", with(kNewest, "'use_ema': true"), "7 K9 B9 K1 K2 B1 B2",
       "7 .5 K9 B9 K1 K2 B1 B2"},
      {"2.15.0", "Custom>SGD", with(kNewest, "'use_ema': true"), "7 K9 B9 K0 B0", "7 .5 K9 B9"},
      // 0.9 (1 - 0.96 / 2) x 0.9 (1 - 0.96^2 / 2)
      {"2.15.0", "Custom>Nadam", kNewest, "2 K1 K2 B1 B2", "2 .5 K1 K2 B1 B2 .22711104"}};
  for (const Row& row : rows) {
    SCOPED_TRACE(row.version + " " + row.type + " " + row.options);
    expect_variables(file_for(row).load(), row.wanted);
  }
  EXPECT_EQ(warnings, "");
}

TEST_F(StoredOptimizers, OfAFloat16ModelGetTheirScaleAnew) {
  const std::string inner =
      text("'inner_optimizer': {{'class_name': 'Adam', 'config': {{{}}}}}", kLegacy);
  const Row row{"2.8.0", "LossScaleOptimizer", inner, "7 K1 B1 K2 B2"};
  expect_variables(file_for(row, "mixed_float16").load(), "0 0 0 32768 7 .5 K1 K2 B1 B2");
  EXPECT_EQ(warnings, "");
}

TEST_F(StoredOptimizers, FollowTheOldDecay) {
  const Model model = file_for({"2.2.4", "SGD", "'lr': 0.5, 'decay': 0.25", "4 K0 B0"}).load();
  EXPECT_DOUBLE_EQ(model.optimizer()->learning_rate(), 0.5 / (1 + 0.25 * 4));
}

TEST_F(StoredOptimizers, KeepAnOldRuleAndSayThatKeras3WillNot) {
  const Row row{"2.2.4", "RMSprop", with(kFirst, "'rho': 0.75, 'epsilon': 1.0"), "K0 B0"};
  const Model model = converted(file_for(row).load());
  EXPECT_TRUE(mentions(warnings, {"RMSprop", "epsilon", "Keras 3"}));
  // The gradient of each bias is 4, so it moves by 0.5 x 4 / (sqrt(16 / 4) + 1).
  model.train_on_batch(zeros({1, 3}), full({1, 2}, -4.0));
  EXPECT_TRUE(is_close(model.get_weights()[1], full({2}, -2.0 / 3)));
}

TEST_F(StoredOptimizers, ThatMakeNoSenseDoNotStopAPrediction) {
  const Row rows[] = {{"2.2.4", "Mine", "'decay': 0.5, 'learning_rate': {}", "7"},
                      {"2.2.4", "Adam", "'decay': 0.5", "7"},
                      {"2.2.4", "Adam", kFirst, "7 K1 B1"},
                      {"2.2.4", "Adam", kFirst, "-1e30 K1 B1 K2 B2"},
                      {"2.15.0", "Custom>RMSprop", kNewest, "7 K9 B9 K1 B1"}};
  for (const Row& row : rows) {
    warnings.clear();
    EXPECT_TRUE(is_close(file_for(row).load().predict(ones({1, 3})), full({1, 2}, 3.0)));
    EXPECT_TRUE(mentions(warnings, {"optimizer"})) << row.options;
  }
}

Arrays numbered_state(const std::string& words) {
  Arrays state;
  for (const Tensor& value : variables(words))
    state.emplace_back(text("optimizer/vars/{}", state.size()), value);
  return state;
}

TEST_F(StoredOptimizers, OfAnEarlyKeras3AreToldByTheirShapes) {
  const Row rows[] = {{"", "Nadam", "", "7 .5 .25 K1 K2 B1 B2", "7 .5 K1 K2 B1 B2 .25"},
                      {"", "RMSprop", "'use_ema': true, 'gradient_accumulation_steps': 2",
                       "7 .5 K8 K9 B8 B9 K1 B1", "7 .5 K8 B8 K9 B9 K1 B1"}};
  for (const Row& row : rows) {
    for (const std::string& stored : {row.stored, row.wanted}) {
      const Sequential model{Input({3}), Dense(2)};
      const std::string optimizer =
          text("{{'class_name': '{}', 'config': {{{}}}}}", row.type, row.options);
      model.compile(
          {.optimizer = AnyOptimizer::from_config(internal::parse_json(json(optimizer), "it")),
           .loss = "mse"});
      Arrays all = numbered_state(stored);
      all.emplace_back("layers/dense/vars/0", ones({3, 2}));
      all.emplace_back("layers/dense/vars/1", ones({2}));
      const std::string bytes = numbered_file(all);
      model.load_weights_from_memory(bytes.data(), bytes.size());
      expect_variables(model, row.wanted);
    }
  }
  EXPECT_EQ(warnings, "");
}

TEST_F(StoredOptimizers, OfAnEarlyKeras3AreToldByTheVersionIfAllShapesAreAlike) {
  const std::string linear = "'units': 3, 'use_bias': false";
  const std::string config = text(
      "{{'class_name': 'Sequential', 'config': {{'layers': [{{'class_name': 'InputLayer', "
      "'config': {{'batch_shape': [null, 3]}}}}, {}, {}]}}, 'compile_config': {{'loss': 'mse', "
      "'optimizer': {{'class_name': 'SGD', 'config': {{'use_ema': true, "
      "'gradient_accumulation_steps': 2}}}}}}}}",
      entry("Dense", "a", linear), entry("Dense", "b", linear));
  Arrays all = numbered_state("7 .5");
  for (int i = 2; i < 6; ++i) all.emplace_back(text("optimizer/vars/{}", i), full({3, 3}, 1.0 * i));
  for (const char* path : {"layers/dense/vars/0", "layers/dense_1/vars/0"})
    all.emplace_back(path, ones({3, 3}));
  for (const auto& [version, second_average] : {std::pair("3.9.2", 4), {"3.10.0", 3}}) {
    const Model model = load_bytes(archive_of(version, config, numbered_file(all)));
    EXPECT_EQ(max(model.optimizer()->variables().at(3)).item(), second_average);
  }
}

}  // namespace
}  // namespace cornu::test
