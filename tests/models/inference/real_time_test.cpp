// The expected values are those of a call on the whole sequence.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <thread>
#include <vector>

#include <cornu/framework/random.h>
#include <cornu/layers/convolution/conv.h>
#include <cornu/layers/core/embedding.h>
#include <cornu/layers/core/masking.h>
#include <cornu/layers/input.h>
#include <cornu/layers/normalization/sample_normalization.h>
#include <cornu/layers/recurrent/gru.h>
#include <cornu/layers/recurrent/lstm.h>
#include <cornu/models/sequential.h>
#include <cornu/models/streaming/stream.h>
#include <cornu/tests/models/inference/layers.h>
#include <cornu/tests/support/checks.h>
#include <cornu/tests/support/costs/costs.h>

namespace cornu::test {
namespace {

constexpr std::int64_t kSteps = 23;
/// They come to kSteps. One is longer than a stream is prepared for.
constexpr std::array<std::int64_t, 5> kChunks = {5, 1, 6, 3, 8};

Sequential effect() {
  return {Input({kAnySize, 2}),
          Conv1D(4, 3, {.padding = "causal", .dilation_rate = 2, .activation = "tanh"}),
          LSTM(5, {.return_sequences = true}), LayerNormalization(), Dense(2)};
}

Sequential masked() {
  return {Input({kAnySize, 2}), Masking(), GRU(3, {.return_sequences = true}),
          RNN(MinimalCell(), {.return_sequences = true})};
}

Tensor padded_data(std::int64_t rows, int seed) {
  return noise({rows, kSteps, 2}, seed) * cast(noise({rows, kSteps, 1}, seed) > 0, DType::float32);
}

Tensor part(const Tensor& x, std::int64_t start, std::int64_t length) {
  return x[{kAll, Slice{start, start + length}}];
}

/// Each call is made on a new thread, and must cost nothing.
void expect_free(const std::function<void()>& call) {
  std::thread([&] { EXPECT_TRUE(is_free(call)); }).join();
}

Tensor in_real_time(const Stream& stream, const Tensor& x, const Tensor& side = {}) {
  Tensor y = zeros({x.shape()[0], kSteps, 2});
  std::int64_t start = 0;
  for (const std::int64_t length : kChunks) {
    std::vector<InputBuffer> inputs = {part(x, start, length)};
    if (side.defined()) inputs.emplace_back(side);
    const Tensor output = part(y, start, length);
    expect_free([&] { stream.chunk_into(inputs, output); });
    start += length;
  }
  return y;
}

TEST(PreparedStream, CostsNothingFromItsFirstCallAtAnySize) {
  for (const Sequential& model : {effect(), masked()}) {
    const Stream stream(model);
    stream.prepare(5, 6);
    for (const int rows : {3, 5, 1}) {
      const Tensor x = padded_data(rows, rows);
      EXPECT_TRUE(is_close(in_real_time(stream, x), model(x), 1e-5)) << rows;
      expect_free([&] { stream.reset_states(); });
    }
  }
}

TEST(PreparedStream, TakesAnInitialStateAgainForARowThatIsReset) {
  const Tensor x = Input({kAnySize, 2}), speaker = Input({3});
  const Model model({x, speaker},
                    GRU(2, {.return_sequences = true})(x, {.initial_state = Dense(2)(speaker)}));
  const Stream stream(model);
  stream.prepare(3, 4);
  const Tensor first = noise({3, kSteps, 2}, 1), second = noise({3, kSteps, 2}, 2);
  const Tensor before = noise({3, 3}, 3), after = noise({3, 3}, 4);
  EXPECT_TRUE(is_close(in_real_time(stream, first, before), model({first, before}), 1e-5));
  expect_free([&] { stream.reset_states({0, 2}); });
  const Tensor got = in_real_time(stream, second, after), fresh = model({second, after});
  const Tensor carried = model({concatenate({first, second}, 1), before});
  EXPECT_TRUE(is_close(got, stack({fresh[0], part(carried, kSteps, kSteps)[1], fresh[2]}), 1e-5));
}

TEST(PreparedStream, MixesWithEveryOtherCall) {
  const Sequential model = masked();
  const Tensor x = padded_data(2, 1), want = model(x), y = zeros({2, 2});
  Stream stream(model);
  EXPECT_TRUE(is_close(stream.chunk(part(x, 0, 3)), part(want, 0, 3), 1e-5));
  stream.prepare(2, 4);
  for (std::int64_t t = 3; t < kSteps; ++t) {
    const Tensor step = x[{kAll, t}];
    if (t % 7 == 0) stream = stream.clone();
    if (t % 2 == 0) {
      expect_free([&] { stream.step_into(step, y); });
    } else {
      y.assign(stream.step(step));
    }
    EXPECT_TRUE(is_close(y, want[{kAll, t}], 1e-5)) << t;
  }
}

TEST(PreparedStream, SeesNewWeights) {
  const Sequential model = masked();
  const Stream stream(model);
  stream.prepare(1, 2);
  const Tensor x = noise({1, 3, 2}, 1), y = zeros({1, 3, 2});
  for (const Weight& weight : model.weights()) {
    weight += 0.1;
    stream.reset_states();
    stream.chunk_into(x, y);
    EXPECT_TRUE(is_close(y, model(x), 1e-5)) << weight.path();
  }
}

TEST(PreparedStream, WorksInPlace) {
  const Sequential model = effect();
  const Stream stream(model);
  stream.prepare(2, 4);
  const Tensor x = noise({2, 7, 2}, 1), want = model(x);
  expect_free([&] { stream.chunk_into(x, x); });
  EXPECT_TRUE(is_close(x, want, 1e-5));
  EXPECT_TRUE(
      throws<Error>([&] { stream.chunk_into(part(x, 0, 6), part(x, 1, 6)); }, {"overlaps"}));
}

TEST(PreparedStream, ChangesNothingInACallThatFailsLate) {
  const Sequential model{Input({kAnySize}, DType::int32), Embedding(4, 2, {.name = "words"}),
                         GRU(2)};
  const Stream stream(model);
  stream.prepare(1, 2);
  const Tensor y = zeros({1, 2});
  stream.chunk_into(Tensor({{1, 2}}), y);
  const Tensor bad({{1, 2, 3, 1, 2, 3, 9}});
  EXPECT_TRUE(throws<IndexError>([&] { stream.chunk_into(bad, y); }, {"\"words\"", "9"}));
  stream.chunk_into(Tensor({{3, 1, 0}}), y);
  EXPECT_TRUE(is_close(y, model(Tensor({{1, 2, 3, 1, 0}})), 1e-5));
}

TEST(PreparedStream, SaysWhatItCannotDo) {
  const Stream stream(effect());
  EXPECT_TRUE(throws<Error>([&] { stream.prepare(0, 4); }, {"max_batch", "0 and 4"}));
  stream.prepare(1, 4);
  const Tensor two = ones({2, 1, 2}), one = ones({1, 1, 2});
  EXPECT_TRUE(throws<ShapeError>([&] { stream.chunk_into(two, two); }, {"1 rows", "got 2"}));
  EXPECT_TRUE(throws<ShapeError>([&] { stream.chunk_into(one, two); }, {"(1, 1, 2)"}));
  EXPECT_TRUE(throws<UnsupportedError>(
      [&] {
        stream.chunk_into(one.with_mask(ones({1, 1})), one);
      },
      {"Masking"}));

  const Stream reading(Sequential{Input({kAnySize, 2}), SignOfSum()});
  EXPECT_TRUE(throws<UnsupportedError>([&] { reading.prepare(1, 1); }, {"values on the host"}));
  const Stream open(Sequential{Input({kAnySize, kAnySize, 2}), Dense(1)});
  EXPECT_TRUE(throws<UnsupportedError>([&] { open.prepare(1, 1); }, {"fixed size"}));
}

/// Whether `action` ends in a child process that any system call kills. Empty if the system cannot
/// make such a child.
std::optional<bool> survives_without_the_system(const std::function<void()>& action) {
  constexpr int kNoFilter = 77;
  const pid_t child = fork();
  if (child == 0) {
    std::array<sock_filter, 4> rules = {{
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
    }};
    const sock_fprog filter{rules.size(), rules.data()};
    prctl(PR_SET_DUMPABLE, 0);
    const bool is_filtered = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                             prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
    if (is_filtered) action();
    syscall(SYS_exit_group, is_filtered ? 0 : kNoFilter);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (WIFEXITED(status) && WEXITSTATUS(status) == kNoFilter) return std::nullopt;
  return status == 0;
}

TEST(PreparedStream, MakesNoSystemCallHoweverLargeTheChunk) {
  const std::optional<bool> control = survives_without_the_system([] { getppid(); });
  if (!control) GTEST_SKIP() << "this system has no seccomp filters";
  ASSERT_FALSE(*control);

  const Stream stream(Sequential{Input({kAnySize, 16}), LSTM(128, {.return_sequences = true})});
  stream.prepare(8, 64);
  std::vector<float> x(8 * 64 * 16, 1), y(8 * 64 * 128);
  EXPECT_EQ(survives_without_the_system([&] {
              for (const int steps : {64, 37}) {
                stream.chunk_into({x.data(), {8, steps, 16}}, {y.data(), {8, steps, 128}});
                stream.reset_states({1});
              }
              stream.reset_states();
              stream.step_into({x.data(), {3, 16}}, {y.data(), {3, 128}});
            }),
            true);
}

TEST(UnpreparedStream, AllocatesNothingOnceWarm) {
  const Sequential model = masked();
  const Stream stream(model);
  const Tensor x = padded_data(2, 1), want = model(x), y = zeros({2, 2});
  for (std::int64_t t = 0; t < kSteps; ++t) {
    const Tensor step = x[{kAll, t}];
    EXPECT_EQ(static_cast<bool>(is_free([&] { stream.step_into(step, y); })), t >= 2) << t;
    EXPECT_TRUE(is_close(y, want[{kAll, t}], 1e-5)) << t;
  }
  EXPECT_TRUE(
      is_close(stream.states()[0], GRU(model.get_layer(1))(Masking()(x))[{kAll, -1}], 1e-5));
}

}  // namespace
}  // namespace cornu::test
