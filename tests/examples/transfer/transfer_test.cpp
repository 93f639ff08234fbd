#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/input.h>
#include <cornu/models/data/npy.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/program.h>

extern const char* const transfer_path;

namespace cornu::test {
namespace {

TEST(Transfer, TrainsANewHeadAndOnlyThenTheRest) {
  const ScratchFolder folder;
  const Sequential trained{Input({3}), Dense(3, {.use_bias = false}), Dense(7)};
  trained.get_layer(0)->set_weights(Tensor({{4, 0, 0}, {0, 4, 0}, {0, 0, 4}}));
  const Tensor body = trained.get_weights()[0];
  trained.save(folder / "old.h5");
  const Tensor x = noise({800, 3}, 1), labels = argmax(x, -1);
  save_npy(folder / "x.npy", x);
  save_npy(folder / "y.npy", labels);
  ASSERT_TRUE(succeeded(run_program(transfer_path, {"old.h5", "x.npy", "y.npy"}, folder.path())));

  EXPECT_TRUE(is_same(load_model(folder / "new_head.keras").get_weights()[0], body));
  const Model tuned = load_model(folder / "fine_tuned.keras");
  EXPECT_FALSE(is_same(tuned.get_weights()[0], body));
  EXPECT_EQ(tuned.predict(x).shape(), Shape({800, 3}));
  EXPECT_GT(mean(argmax(tuned.predict(x), -1) == labels).item(), 0.9);
}

TEST(Transfer, NamesAFileThatIsMissing) {
  EXPECT_TRUE(refused(run_program(transfer_path, {"no.h5", "x.npy", "y.npy"}), 1, {"no.h5"}));
  EXPECT_TRUE(refused(run_program(transfer_path, {}), 2, {"usage"}));
}

}  // namespace
}  // namespace cornu::test
