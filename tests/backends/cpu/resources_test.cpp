#ifndef CORNU_NO_OPENMP
#include <omp.h>
#endif

#include <cstring>
#include <filesystem>
#include <set>
#include <thread>
#include <utility>

#include <cornu/backends/cpu/parallel.h>
#include <cornu/backends/cpu/pool.h>
#include <cornu/tests/backends/cpu/arrays.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

using namespace internal::cpu;

TEST(CpuPool, ReusesABlockForASimilarSize) {
  Pool blocks(1 << 20);
  void* first = blocks.allocate(1000);
  EXPECT_EQ(blocks.usage().in_use, 1000);
  blocks.release(first, 1000);
  EXPECT_EQ(blocks.usage().cached, 1024);
  EXPECT_EQ(blocks.allocate(990), first);
  EXPECT_EQ(blocks.usage().cached, 0);
  blocks.release(first, 990);
  blocks.trim();
  EXPECT_EQ(blocks.usage().cached + blocks.usage().in_use, 0);
  EXPECT_EQ(blocks.usage().peak, 1000);
}

TEST(CpuPool, GivesAlignedBlocksThatFitAndWasteLittle) {
  for (std::size_t bytes = 1; bytes < 9000000; bytes += bytes / 7 + 1) {
    Pool blocks(1 << 30);
    void* data = blocks.allocate(bytes);
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(data) % 64, 0);
    blocks.release(data, bytes);
    EXPECT_GE(blocks.usage().cached, bytes);
    EXPECT_LE(blocks.usage().cached, bytes + bytes / 4 + 64);
  }
}

TEST(CpuPool, StaysWithinItsLimitByDroppingTheStalestSizes) {
  Pool blocks(10000);
  for (const std::size_t bytes : {4096, 2048, 3072, 20000, 1024})
    blocks.release(blocks.allocate(bytes), bytes);
  EXPECT_EQ(blocks.usage().cached, 2048 + 3072 + 1024);
}

TEST(CpuPool, CachesLittleMoreThanThePeakUnderEverGrowingSizes) {
  Pool blocks(std::size_t{1} << 40);
  for (std::size_t bytes = 1 << 20; bytes < 100 << 20; bytes += bytes / 8)
    blocks.release(blocks.allocate(bytes), bytes);
  EXPECT_LE(blocks.usage().cached, 2 * blocks.usage().peak + (64 << 20));
}

TEST(CpuPool, NamesTheSizeThatItCannotGive) {
  Pool blocks(1 << 20);
  EXPECT_TRUE(throws<OutOfMemoryError>([&] { blocks.allocate(std::size_t{1} << 60); },
                                       {"1152921504606846976 bytes"}));
  EXPECT_EQ(blocks.usage().in_use, 0);
}

TEST(CpuPool, NeverGivesOneBlockToTwoThreads) {
  Pool blocks(1 << 12);
  const auto churn = [&](char mark) {
    for (int i = 0; i < 20000; ++i) {
      const std::size_t bytes = 1 + i % 700;
      auto* data = static_cast<volatile char*>(std::memset(blocks.allocate(bytes), mark, bytes));
      ASSERT_TRUE(data[0] == mark && data[bytes - 1] == mark);
      blocks.release(const_cast<char*>(data), bytes);
    }
  };
  std::thread other(churn, 'a');
  churn('b');
  other.join();
  EXPECT_EQ(blocks.usage().in_use, 0);
}

TEST(CpuBuffer, GivesItsMemoryBackOnce) {
  const std::size_t before = backend().memory_usage().in_use;
  {
    Buffer first(100), second(30);
    second = std::move(first);
    EXPECT_EQ(second.size(), 100);
    EXPECT_EQ(backend().memory_usage().in_use, before + 100);
  }
  EXPECT_EQ(backend().memory_usage().in_use, before);
}

class CpuThreads : public ::testing::Test {
  void TearDown() override { set_num_threads(0); }
};

TEST_F(CpuThreads, CapOneDnnAndLeaveTheHostsSetting) {
#ifdef CORNU_NO_OPENMP
  GTEST_SKIP() << "this build has no OpenMP";
#else
  const auto process_threads = [] {
    std::set<std::filesystem::path> names;
    for (const auto& entry : std::filesystem::directory_iterator("/proc/self/task"))
      names.insert(entry);
    return names;
  };
  const Array a = filled({1, 300, 300}, DType::float32, 0, 1), out(a.shape, a.dtype);
  set_num_threads(1);
  // A new thread has no team yet, so any that oneDNN started would show.
  std::thread([&] {
    omp_set_num_threads(5);
    const auto before = process_threads();
    backend().matmul(a, a, {}, out);
    for (const auto& name : process_threads()) EXPECT_TRUE(before.contains(name));
    EXPECT_EQ(omp_get_max_threads(), 5);
  }).join();
#endif
}

TEST_F(CpuThreads, AreNamedInTheDescription) {
  set_num_threads(3);
  const char* const library = internal::cpu::may_use_onednn() ? "oneDNN " : "no oneDNN";
  EXPECT_TRUE(mentions(backend().description(), {"3 threads", "kernels", library}));
}

}  // namespace
}  // namespace cornu::test
