#include <algorithm>
#include <thread>

#include <cornu/framework/internal/backends.h>
#include <cornu/tests/backends/cuda/support/mirror.h>
#include <cornu/tests/standin/standin.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {
namespace {

constexpr std::size_t kMebibyte = 1 << 20;

class CudaResources : public CudaTest {
 protected:
  void SetUp() override {
    CudaTest::SetUp();
    if (IsSkipped()) return;
    cuda_backend().synchronize();
    cuda_backend().release_cached_memory();
    standin::reset_counters();
  }
  void TearDown() override {
    if (IsSkipped()) return;
    standin::set_memory_limit(0);
    set_tf32_allowed(false);
    cuda_backend().synchronize();
    EXPECT_EQ(standin::take_violations(), std::vector<std::string>());
  }
};

void use_briefly(std::size_t bytes) {
  cuda_backend().release(cuda_backend().allocate(bytes), bytes);
}

std::size_t capacity(std::size_t* free = nullptr) {
  std::size_t unused = 0, total = 0;
  EXPECT_EQ(cudaMemGetInfo(free != nullptr ? free : &unused, &total), cudaSuccess);
  return total;
}

TEST_F(CudaResources, ThePoolReusesBlocksOfSimilarSizesWithoutWaiting) {
  const MemoryUsage before = cuda_backend().memory_usage();
  for (std::size_t bytes = 100000; bytes < 110000; bytes += 100) use_briefly(bytes);
  EXPECT_EQ(standin::counters().device_allocations, 1);
  EXPECT_EQ(standin::counters().synchronizations, 0);
  const MemoryUsage after = cuda_backend().memory_usage();
  EXPECT_EQ(after.in_use, before.in_use);
  EXPECT_GE(after.cached, 110000U);
  EXPECT_LE(after.cached, 125000U);
  EXPECT_GE(after.peak, 110000U);
  cuda_backend().release_cached_memory();
  EXPECT_EQ(cuda_backend().memory_usage().cached, 0U);
}

TEST_F(CudaResources, ABlockIsReusedOrFreedOnlyAfterItsQueuedWork) {
  const Array x = filled({1000}, DType::float32, -1, 1);
  const Mirror out(Array(x.shape, x.dtype));
  cuda_backend().copy(Mirror(x), out);
  cuda_backend().fill(7, Mirror(Array(x.shape, x.dtype)));
  cuda_backend().release_cached_memory();
  EXPECT_EQ(out.fetch().values(), x.values());
}

TEST_F(CudaResources, TheCacheIsBounded) {
  // The second device, because a pool's bound depends on the memory that it finds at the start.
  standin::set_memory_limit(256 * kMebibyte);
  Backend& small = internal::backend_for("cuda:1");
  const std::size_t bound = capacity() / 4;
  std::size_t asked = 0;
  for (std::size_t bytes = kMebibyte; bytes <= 24 * kMebibyte; bytes += bytes / 4) {
    small.release(small.allocate(bytes), bytes);
    asked += bytes;
    EXPECT_LE(small.memory_usage().cached, bound + bytes + bytes / 4);
  }
  EXPECT_LT(small.memory_usage().cached, asked);
  EXPECT_EQ(small.device(), Device("cuda:1"));
  small.release_cached_memory();
}

TEST_F(CudaResources, AFullDeviceTrimsTheCacheAndThenNamesTheSize) {
  const Mirror kept(list_of({1, 2, 3}, DType::float32));
  std::size_t free = 0;
  const std::size_t total = capacity(&free);
  standin::set_memory_limit(total - free + 10 * kMebibyte);
  use_briefly(6 * kMebibyte);
  EXPECT_NO_THROW(use_briefly(8 * kMebibyte));
  const std::size_t in_use = cuda_backend().memory_usage().in_use;
  EXPECT_TRUE(
      throws<OutOfMemoryError>([] { use_briefly(12345678); }, {"cuda:0", "12345678 bytes"}));
  EXPECT_TRUE(throws<OutOfMemoryError>([] { use_briefly(SIZE_MAX); }, {"18446744073709551615"}));
  EXPECT_EQ(cuda_backend().memory_usage().in_use, in_use);
  cuda_backend().unary(internal::Unary::negative, kept, kept);
  EXPECT_EQ(kept.fetch().values(), Values({-1, -2, -3}));
}

TEST_F(CudaResources, UploadsDoNotWaitAndLeaveTheHostFreeToChange) {
  std::vector<Mirror> uploads;
  for (int i = 0; i < 40; ++i) {
    const Array host({i % 2 == 0 ? 1 : 300001}, DType::uint8);
    std::fill(host.memory->begin(), host.memory->end(), std::byte(i));
    uploads.emplace_back(host);
    std::fill(host.memory->begin(), host.memory->end(), std::byte{255});
  }
  EXPECT_EQ(standin::counters().synchronizations + standin::counters().event_waits, 0);
  for (int i = 0; i < 40; ++i) {
    const Array got = uploads[i].fetch();
    EXPECT_TRUE(*got.memory == std::vector(got.memory->size(), std::byte(i))) << i;
  }
}

TEST_F(CudaResources, StagingIsReusedAndBounded) {
  const Array host({9 * kMebibyte + 5}, DType::uint8);
  const std::size_t bytes = host.memory->size();
  for (std::size_t i = 0; i < bytes; i += 4099) host.as<std::uint8_t>()[i] = i % 251;
  const Mirror first(host), later(host);
  cuda_backend().synchronize();
  standin::reset_counters();
  for (int i = 0; i < 3; ++i) {
    cuda_backend().upload(host.data, first.data, bytes);
    cuda_backend().synchronize();
  }
  EXPECT_EQ(standin::counters().pinned_allocations, 0);

  // The host gets far ahead of the device, and must not write over what is still to be copied.
  cuda_backend().upload(host.data, first.data, bytes);
  const Array other(host.shape, host.dtype);
  for (int i = 0; i < 16; ++i) cuda_backend().upload(other.data, later.data, bytes);
  EXPECT_GT(standin::counters().event_waits, 0);
  EXPECT_LE(standin::counters().pinned_allocations, 32);
  EXPECT_TRUE(*first.fetch().memory == *host.memory);
}

TEST_F(CudaResources, OnlyIndicesUnknownToTheHostCostAWait) {
  const Mirror table(filled({1, 5, 4}, DType::float32, -1, 1)), rows(Array({1, 3, 4}, table.dtype));
  const Array tokens = list_of({4, 0, 4}, DType::int32).seen_as(rows.shape, {0, 1, 0});
  const Mirror known(tokens, true), labels(list_of({1, 2, 3}, DType::int64), true);
  const Mirror logits(filled({3, 4}, table.dtype, -1, 1)), loss(Array({3}, table.dtype));
  cuda_backend().gather(table, known, false, rows);
  cuda_backend().softmax_loss(logits, labels, loss);
  cuda_backend().scatter_add(rows, known, table);
  EXPECT_EQ(standin::counters().synchronizations, 0);
  cuda_backend().gather(table, Mirror(tokens), false, rows);
  EXPECT_GT(standin::counters().synchronizations, 0);
  EXPECT_EQ(standin::counters().bytes_to_host, 12);
}

TEST_F(CudaResources, SiluIsOneKernelEachWay) {
  const Mirror x(filled({1003}, DType::float32, -1, 1)), out(Array(x.shape, x.dtype));
  cuda_backend().unary(internal::Unary::silu, x, out);
  EXPECT_EQ(standin::counters().kernel_launches, 1);
  cuda_backend().binary(internal::Binary::silu_gradient, x, x, out);
  EXPECT_EQ(standin::counters().kernel_launches, 2);
}

TEST_F(CudaResources, ProductsUseTf32OnlyOnRequest) {
  const auto tf32_calls = [](DType dtype) {
    const Mirror x(filled({1, 4, 4}, dtype, -1, 1)), out(Array(x.shape, dtype));
    standin::reset_counters();
    cuda_backend().matmul(x, x, {}, out);
    EXPECT_EQ(standin::counters().cublas_calls, 1);
    return standin::counters().tf32_calls;
  };
  EXPECT_EQ(tf32_calls(DType::float32), 0);
  set_tf32_allowed(true);
  EXPECT_EQ(tf32_calls(DType::float32), 1);
  EXPECT_EQ(tf32_calls(DType::float64), 0);
  set_tf32_allowed(false);
  EXPECT_EQ(tf32_calls(DType::float32), 0);
}

TEST_F(CudaResources, DropoutIsSeededOnceWhateverTheRates) {
  const Mirror x(filled({100}, DType::float32, 1, 2)), out(Array(x.shape, x.dtype));
  cuda_backend().library_dropout(x, 0.1, out);
  standin::reset_counters();
  for (const double rate : {0.5, 0.2, 1 - 1e-12}) cuda_backend().library_dropout(x, rate, out);
  EXPECT_EQ(standin::counters().dropout_calls, 3);
  EXPECT_EQ(standin::counters().dropout_seedings, 0);
  EXPECT_EQ(standin::counters().synchronizations, 0);
}

TEST_F(CudaResources, ThreadsCanShareTheBackend) {
  std::vector<std::thread> threads;
  for (int number = 1; number <= 3; ++number) {
    threads.emplace_back([number] {
      for (int i = 0; i < 30; ++i) {
        const Mirror x(Array({1, 5000, 1}, DType::int32, Values(5000, number)));
        const Mirror sum(Array({1, 1, 1}, DType::int32));
        cuda_backend().reduce(internal::Reduction::sum, x, sum);
        EXPECT_EQ(sum.fetch().values(), Values{5000.0 * number});
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
}

}  // namespace
}  // namespace cornu::test
