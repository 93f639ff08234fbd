#include <string>

#include <cornu/framework/shape.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/files.h>
#include <cornu/tests/support/program.h>

extern const char* const fashion_mnist_path;

namespace cornu::test {
namespace {

/// zlib reads a file that is not compressed as it is.
std::string idx(const Shape& shape, const std::string& values) {
  std::string bytes = {0, 0, 8, static_cast<char>(shape.rank())};
  for (const std::int64_t size : shape) bytes += {0, 0, 0, static_cast<char>(size)};
  return bytes + values;
}

/// Kind 3 has stripes across, and kind 7 has them down.
void write_stripes(const ScratchFolder& folder, const std::string& split, int count) {
  std::string pixels, labels;
  for (int i = 0; i < count; ++i) {
    labels += static_cast<char>(i % 2 == 0 ? 3 : 7);
    for (int cell = 0; cell < 100; ++cell) {
      pixels += static_cast<char>((i % 2 == 0 ? cell / 10 : cell) % 2 * (200 + i));
    }
  }
  write_file(folder / (split + "-images-idx3-ubyte.gz"), idx({count, 10, 10}, pixels));
  write_file(folder / (split + "-labels-idx1-ubyte.gz"), idx({count}, labels));
}

TEST(FashionMnist, LearnsToTellStripesApart) {
  const ScratchFolder folder;
  write_stripes(folder, "train", 16);
  write_stripes(folder, "t10k", 6);
  const Outcome outcome = run_program(fashion_mnist_path, {".", "20"}, folder.path());
  ASSERT_TRUE(succeeded(outcome));
  EXPECT_TRUE(mentions(outcome.out, {"Conv2D", "test images: 100%"}));
}

TEST(FashionMnist, NamesAFileThatIsMissingOrCutShort) {
  const ScratchFolder folder;
  const auto run = [&] { return run_program(fashion_mnist_path, {"."}, folder.path()); };
  EXPECT_TRUE(refused(run(), 1, {"Cannot read", "train-images"}));
  write_file(folder / "train-images-idx3-ubyte.gz", idx({2, 10, 10}, "short"));
  EXPECT_TRUE(refused(run(), 1, {"train-images", "not a whole IDX file"}));
  EXPECT_TRUE(refused(run_program(fashion_mnist_path, {".", "none"}), 2, {"usage"}));
}

}  // namespace
}  // namespace cornu::test
