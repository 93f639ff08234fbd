#include <cornu/tests/models/saving/fixtures.h>

#include <cornu/models/saving/internal/archive.h>

namespace cornu::test {

Sequential tagger(int seed, const AnyOptimizer& optimizer) {
  set_random_seed(seed);
  Sequential model{Input({kAnySize}, DType::int32),
                   Embedding(7, 3, {.mask_zero = true, .name = "words"}),
                   Bidirectional(LSTM(2, {.return_sequences = true}), {.name = "both"}),
                   GRU(2),
                   Dense(4, {.name = "hidden"}),
                   SiLU(),
                   Dense(1, {.name = "score"})};
  model.compile({.optimizer = optimizer, .loss = "mse", .metrics = {"mse"}});
  return model;
}

Tensor tokens() { return Tensor({{1, 2, 3}, {4, 5, 0}}); }

void train(const Model& model) { model.train_on_batch(tokens(), noise({2, 1}, 1)); }

Sequential dense_stack(const std::vector<int>& sizes, int seed) {
  set_random_seed(seed);
  Sequential model{Input({3})};
  for (const int size : sizes) model.add(Dense(size));
  model.compile({.optimizer = "adam", .loss = "mse"});
  return model;
}

Tensors state_of(const Model& model) {
  Tensors state = model.get_weights();
  if (!model.compiled()) return state;
  for (const Weight& variable : model.optimizer()->variables()) state.push_back(variable.clone());
  return state;
}

::testing::AssertionResult are_same(const Tensors& got, const Tensors& want) {
  if (got.size() != want.size()) {
    return ::testing::AssertionFailure() << got.size() << " tensors, not " << want.size();
  }
  for (std::size_t index = 0; index < got.size(); ++index) {
    if (auto same = is_same(got[index], want[index]); !same) return same << " in tensor " << index;
  }
  return ::testing::AssertionSuccess();
}

std::string edited_archive(const std::string& bytes, const std::string& member,
                           const std::string& from, const std::string& to) {
  const internal::ArchiveReader archive(bytes);
  std::vector<std::string> contents(archive.names().size());
  std::vector<internal::ArchiveMember> members;
  for (const std::string& name : archive.names()) {
    std::string& content = contents[members.size()] = archive.read(name);
    if (name == member) content.replace(content.find(from), from.size(), to);
    members.push_back({name, content});
  }
  std::string edited;
  internal::write_archive(members, [&](std::string_view piece) { edited += piece; });
  return edited;
}

FileTest::FileTest() {
  set_log_level(LogLevel::warning);
  set_log_sink([this](LogLevel, std::string_view message) { warnings.emplace_back(message); });
}

FileTest::~FileTest() {
  set_log_sink({});
  set_log_level(level_);
}

}  // namespace cornu::test
