#include <gtest/gtest.h>

#include <cornu/tests/fuzz/targets.h>
#include <cornu/tests/models/every_layer/entries.h>

namespace cornu::fuzz {
namespace {

class Fuzzer : public ::testing::TestWithParam<std::size_t> {
 protected:
  Fuzzer() { prepare(); }

  const Target& target = targets()[GetParam()];
  const Inputs seeds = target.seeds();
};

INSTANTIATE_TEST_SUITE_P(Readers, Fuzzer, ::testing::Range<std::size_t>(0, targets().size()),
                         [](const auto& test) { return std::string(targets()[test.param].name); });

TEST_P(Fuzzer, HasSeedsThatItsReaderAccepts) {
  // The last of the configs are operations with attributes that are only guessed.
  const std::size_t valid = target.name == "config" ? 2 + test::entries().size() : seeds.size();
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    const bool accepted = accepts(target, seeds[i]);
    EXPECT_TRUE(accepted || i >= valid) << "seed " << i;
  }
}

TEST_P(Fuzzer, ChangesThemIntoSomeThatItRefuses) {
  std::mt19937 random(1);
  const auto mutate = target.mutate != nullptr ? target.mutate : mutate_bytes;
  int refused = 0;
  for (int round = 0; round < 100; ++round)
    refused += accepts(target, mutate(seeds[random() % seeds.size()], random)) ? 0 : 1;
  EXPECT_GT(refused, 10);
}

}  // namespace
}  // namespace cornu::fuzz
