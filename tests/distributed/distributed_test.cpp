// Starts jobs on this machine. The checks that each rank makes are in child/.

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <iterator>
#include <string>
#include <vector>

#include <cornu/framework/custom_gradient.h>
#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/source_watcher.h>
#include <cornu/framework/ops.h>
#include <cornu/layers/core/dense.h>
#include <cornu/layers/core/dropout.h>
#include <cornu/layers/input.h>
#include <cornu/models/data/npy.h>
#include <cornu/models/distribution.h>
#include <cornu/models/sequential.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/program.h>

extern const char* const cornu_cli_path;
extern const char* const mpirun_path;
extern const char* const child_path;
extern const char* const cuda_standin_path;
extern const char* const nccl_standin_path;

namespace cornu::test {
namespace {

using Words = std::vector<std::string>;

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

class Mpirun : public ::testing::Test {
 protected:
  void SetUp() override {
    if (*mpirun_path == '\0') GTEST_SKIP() << "cornu was built without MPI.";
  }

  Outcome launch(int ranks, const Words& command, const Words& variables = {}) const {
    // Open MPI's settings for more ranks than cores, in a container, over shared memory alone.
    const Words settings = {"OMPI_ALLOW_RUN_AS_ROOT=1",
                            "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                            "OMPI_MCA_rmaps_base_oversubscribe=1",
                            "OMPI_MCA_hwloc_base_binding_policy=none",
                            "OMPI_MCA_mpi_yield_when_idle=1",
                            "OMPI_MCA_plm=isolated",
                            "OMPI_MCA_oob_tcp_if_include=lo",
                            "OMPI_MCA_pml=ob1",
                            "OMPI_MCA_btl=self,vader",
                            "OMPI_MCA_btl_vader_single_copy_mechanism=none",
                            "OMPI_MCA_odls_base_sigkill_timeout=0",
                            "MPIEXEC_TIMEOUT=240",
                            "ASAN_OPTIONS=detect_leaks=0",  // Open MPI keeps much until the end.
                            "CORNU_NUM_THREADS=1",
                            "CORNU_DEVICE=cpu"};
    const Words start = {mpirun_path, "-n", std::to_string(ranks)};
    return run_program("/usr/bin/env", settings + variables + start + command, folder_.path());
  }

  Outcome run_checks(int ranks, const std::string& filter, const Words& variables = {}) const {
    return launch(ranks, {child_path, "--gtest_brief=1", "--gtest_filter=" + filter}, variables);
  }

  static ::testing::AssertionResult passed(const Outcome& outcome) {
    if (outcome.out.find("PASSED  ] 0 tests") == std::string::npos) return succeeded(outcome);
    return ::testing::AssertionFailure() << "nothing passed\n" << outcome.out << outcome.err;
  }

  ScratchFolder folder_;
};

TEST_F(Mpirun, TwoRanksWorkAsOneProcess) {
  EXPECT_TRUE(passed(run_checks(2, "Agreement.*:Teamwork.*")));
}

TEST_F(Mpirun, ThreeRanksWorkAsOneProcess) {
  EXPECT_TRUE(passed(run_checks(3, "Agreement.*:Teamwork.*")));
}

TEST_F(Mpirun, ALostRankEndsTheJobWhichResumesOnAnyNumberOfRanks) {
  EXPECT_EQ(run_checks(2, "LostRank.IsKilled").status, 128 + 9);
  EXPECT_TRUE(passed(run_checks(3, "LostRank.*-*IsKilled")));
}

TEST_F(Mpirun, StandInGpusSumWithNcclOrElseThroughTheHosts) {
  if (*nccl_standin_path == '\0') GTEST_SKIP() << "cornu was built without CUDA or nccl.h.";
  const Words on_gpus = {"CORNU_DEVICE=cuda", std::string("CORNU_CUDA_PLUGIN=") + cuda_standin_path,
                         std::string("CORNU_NCCL_LIBRARY=") + nccl_standin_path};
  const std::string filter = "Gpus.*:*SeveralBuckets:*NoMeans:*NoCommonSeed";
  const Outcome direct = run_checks(2, filter + ":*AnException*", on_gpus);
  EXPECT_TRUE(passed(direct));
  EXPECT_EQ(direct.err, "");
  const Outcome staged = run_checks(3, filter, on_gpus);
  EXPECT_TRUE(passed(staged));
  EXPECT_TRUE(mentions(staged.err, {"through their hosts", "ncclCommInitRank"}));
}

TEST_F(Mpirun, TheCommandTrainsAsItDoesAlone) {
  const Sequential model{Input({3}), Dense(4), Dropout(0.2), Dense(1)};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  model.save(folder_ / "model.keras");
  save_npy(folder_ / "x.npy", noise({11, 3}, 1));
  save_npy(folder_ / "y.npy", noise({11, 1}, 2));
  const Words fit = {"fit",      "model.keras", "--input",      "x.npy", "--target", "y.npy",
                     "--epochs", "2",           "--batch-size", "5",     "--seed",   "3"};
  ASSERT_TRUE(
      succeeded(run_program(cornu_cli_path, fit + Words{"--save", "one.keras"}, folder_.path())));
  const Outcome shared =
      launch(2, Words{cornu_cli_path} + fit +
                    Words{"--distributed", "--backup", "backup", "--save", "two.keras"});
  ASSERT_TRUE(succeeded(shared));
  EXPECT_TRUE(mentions(shared.err, {"Epoch 2/2"}));
  EXPECT_EQ(shared.err.find("Epoch 2/2"), shared.err.rfind("Epoch 2/2"));
  const Tensors one = load_model(folder_ / "one.keras").get_weights();
  const Tensors two = load_model(folder_ / "two.keras").get_weights();
  for (std::size_t i = 0; i < one.size(); ++i) EXPECT_TRUE(is_close(two[i], one[i]));
}

TEST(Distribution, IsRefusedWithNoPlugIn) {
  ASSERT_EQ(setenv("CORNU_MPI_PLUGIN", "/nowhere/libcornu_mpi.so", 1), 0);
  EXPECT_TRUE(throws<UnsupportedError>([] { set_distribution(DataParallel()); },
                                       {"/nowhere", "libopenmpi-dev"}));
  ASSERT_EQ(unsetenv("CORNU_MPI_PLUGIN"), 0);
  EXPECT_FALSE(distribution().has_value());
}

TEST(Distribution, CostsAProgramWithoutOneNoLibrary) {
  const Sequential model{Input({1}), Dense(1)};
  model.compile({.loss = "mse"});
  model.fit(ones({2, 1}), ones({2, 1}), {.verbose = 0});
  std::ifstream maps("/proc/self/maps");
  const std::string loaded(std::istreambuf_iterator<char>(maps), {});
  EXPECT_TRUE(mentions(loaded, {"libc."}));
  EXPECT_EQ(loaded.find("libmpi"), std::string::npos);
}

struct Listener : internal::SourceWatcher {
  void on_final(std::size_t source, const Tensor& gradient) override {
    heard.push_back(std::to_string(source) + ": " +
                    (gradient.defined() ? std::to_string(gradient.item<int>()) : "none"));
  }
  Words heard;
};

TEST(SourceWatcher, HearsOfEachGradientAsSoonAsItIsFinal) {
  const Tensor early(2.0), late(3.0), unused(4.0);
  Listener listener;
  const auto marked = [&](const Tensor& x) {
    return custom_gradient(
        x, [](const Tensors& inputs) { return inputs[0] * 1; },
        [&](const Tensor& upstream, const Tensors& /*inputs*/, const Tensor& /*output*/) {
          listener.heard.emplace_back("middle");
          return Tensors(upstream);
        });
  };
  // `early` is used on both sides of the mark.
  grad([&] { return marked(square(early)) * late + early; }, {early, late, unused});
  EXPECT_EQ(listener.heard, (Words{"2: none", "1: 4", "middle", "0: 13"}));
}

}  // namespace
}  // namespace cornu::test
