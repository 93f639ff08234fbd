#include "questions.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iostream>
#include <limits>
#include <sstream>

#include "rnn.h"

namespace cornu::probe {
namespace {

template <class T>
using Named = std::vector<std::pair<const char*, T>>;

constexpr auto kStatic = CUDNN_RNN_ALGO_PERSIST_STATIC;
constexpr auto kSmall = CUDNN_RNN_ALGO_PERSIST_STATIC_SMALL_H;
constexpr auto kDynamic = CUDNN_RNN_ALGO_PERSIST_DYNAMIC;
constexpr auto kTimeMajor = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_UNPACKED;
constexpr auto kPacked = CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED;
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

const Named<cudnnRNNMode_t> kCells = {
    {"tanh", CUDNN_RNN_TANH}, {"LSTM", CUDNN_LSTM}, {"GRU", CUDNN_GRU}};
const Named<Buffer Rnn::*> kResults = {{"y", &Rnn::y},
                                       {"hy", &Rnn::hy},
                                       {"dx", &Rnn::dx},
                                       {"dhx", &Rnn::dhx},
                                       {"dw", &Rnn::gradients}};

template <class... Parts>
void say(const Parts&... parts) {
  (std::cout << ... << parts) << std::flush;
}

/// Runs `work` to its end. If a call refuses, says which.
bool passes(const std::function<void()>& work) try {
  work();
  wait();
  return true;
} catch (const Refusal& refusal) {
  say(refusal.what());
  return false;
}

std::string compare(const Floats& a, const Floats& b) {
  float largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (std::isnan(a[i] - b.at(i))) return "NaN";
    largest = std::max(largest, std::abs(a[i] - b[i]));
  }
  return largest == 0 ? "equal" : (std::ostringstream() << "off by " << largest).str();
}

void compare_results(const Rnn& a, const Rnn& b) {
  for (const auto& [name, result] : kResults) {
    say(result == &Rnn::y ? "" : ", ", name, " ", compare((a.*result).read(), (b.*result).read()));
  }
}

/// Block `index` of those of `width` values.
Floats block(const Buffer& buffer, int index, int width) {
  const Floats values = buffer.read();
  return {values.begin() + index * width, values.begin() + (index + 1) * width};
}

/// Two directions over rows of unequal lengths, of which row 0 has two steps.
Setup ragged() { return {.directions = 2, .lengths = {2, 5, 1, 4, 3, 5, 2, 4}}; }

/// The benchmark's training step, and its stack.
Setup step_sized() {
  return {.inputs = 128, .units = 256, .steps = 100, .lengths = std::vector(64, 100)};
}
Setup stack_sized() {
  Setup setup = {
      .directions = 2, .layers = 3, .inputs = 14, .units = 53, .steps = 1000, .lengths = {}};
  for (int row = 0; row < 64; ++row) setup.lengths.push_back(1000 - 999 * row / 63);
  return setup;
}

void versions() { say("cuDNN ", cudnnGetVersion(), ", built for CUDA ", cudnnGetCudartVersion()); }

void weight_layout(const Setup& setup) {
  const Rnn rnn(setup);
  const auto place = [&](const char* kind, const Parameter& part) {
    say(kind,
        part.address == nullptr
            ? "null"
            : std::to_string(static_cast<std::byte*>(part.address) - rnn.weights.data()),
        "(");
    for (const int& size : part.sizes) say(&size == part.sizes.data() ? "" : ",", size);
    say(")");
  };
  say(rnn.weight_bytes, " bytes");
  for (int layer = 0; layer < setup.directions; ++layer) {
    for (int id = 0; id < 2 * setup.gates(); ++id) {
      const auto [matrix, bias] = rnn.locate(layer, id);
      say(", ", layer, ".", id);
      place(" m@", matrix);
      place(" b@", bias);
    }
  }
}

void absent_biases() {
  for (const auto& [name, bias] :
       Named<cudnnRNNBiasMode_t>{{"none: ", CUDNN_RNN_NO_BIAS},
                                 {"; input only: ", CUDNN_RNN_SINGLE_INP_BIAS},
                                 {"; recurrent only: ", CUDNN_RNN_SINGLE_REC_BIAS}}) {
    say(name);
    weight_layout({.cell = CUDNN_RNN_TANH, .bias = bias, .inputs = 3, .units = 2});
  }
}

void zero_lengths(const std::vector<int>& lengths) {
  passes([&] {
    const Rnn rnn({.lengths = lengths});
    const int units = rnn.setup.units;
    rnn.forward();
    say("its hy against hx: ", compare(block(rnn.hy, 0, units), block(rnn.hx, 0, units)), "; ");
    say("its y against 0: ", compare(block(rnn.y, 0, units), Floats(units)), "; ");
    rnn.backward_data();
    say("its dhx against dhy: ", compare(block(rnn.dhx, 0, units), block(rnn.dhy, 0, units)), "; ");
    rnn.backward_weights();
    const Floats gradients = rnn.gradients.read();
    say("dw is ", compare(gradients, gradients) == "NaN" ? "not finite" : "finite");
  });
}

void padded_dx() {
  for (const bool fill : {true, false}) {
    Setup setup = ragged();
    setup.fill = fill;
    const Rnn rnn(setup);
    const Floats before = block(rnn.dx, setup.steps - 1, setup.inputs);
    rnn.train();
    const Floats after = block(rnn.dx, setup.steps - 1, setup.inputs);
    say(fill ? "with a zero fill: " : "; with no fill: ", after == before ? "untouched"
                                                          : after == Floats(after.size())
                                                              ? "zeros"
                                                              : "other values");
  }
}

void nan_in_padding(Buffer Rnn::*input) {
  const Rnn clean(ragged()), spoilt(ragged());
  const Setup& setup = clean.setup;
  Floats values = (spoilt.*input).read();
  const std::size_t width = values.size() / setup.rows() / setup.steps;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const int position = static_cast<int>(i / width);
    if (position % setup.steps >= setup.lengths[position / setup.steps]) values[i] = kNaN;
  }
  (spoilt.*input).write(values);
  clean.train();
  spoilt.train();
  say("against finite padding: ");
  compare_results(clean, spoilt);
}

void short_row_states() {
  const Rnn rnn(ragged());
  const int units = rnn.setup.units, last = rnn.setup.lengths[0] - 1;
  rnn.forward();
  say("forward: ", compare(block(rnn.hy, 0, units), block(rnn.y, 2 * last, units)),
      " to y at the row's last step; ");
  say("backward: ", compare(block(rnn.hy, rnn.setup.rows(), units), block(rnn.y, 1, units)),
      " to y at step 0");
}

void persistent_limit(cudnnRNNAlgo_t algorithm, cudnnRNNMode_t cell) {
  const std::vector<int> sizes =
      algorithm == kDynamic
          ? std::vector{128, 512, 2048}
          : std::vector{64, 128, 129, 192, 193, 256, 257, 384, 385, 512, 768, 1024, 1025, 2048};
  std::string last_outcome;
  for (const int units : sizes) {
    std::string outcome = "trains";
    try {
      const Rnn rnn({.algorithm = algorithm, .cell = cell, .layout = kTimeMajor, .units = units});
      rnn.train();
      wait();
    } catch (const Refusal& refusal) {
      outcome = refusal.what();
    }
    if (outcome != last_outcome)
      say(last_outcome.empty() ? "" : "; ", "from ", units, " units: ", outcome);
    last_outcome = outcome;
  }
}

/// Tries the static algorithms, and compares what they give with the standard one's results.
void persistent_with(const Setup& standard) {
  const Rnn expected(standard);
  expected.train();
  for (const auto& [name, algorithm] :
       Named<cudnnRNNAlgo_t>{{"STATIC: ", kStatic}, {"; SMALL_H: ", kSmall}}) {
    Setup setup = standard;
    setup.algorithm = algorithm;
    say(name);
    passes([&] {
      const Rnn rnn(setup);
      rnn.train();
      compare_results(rnn, expected);
    });
  }
}

void say_cost(const std::string& label, const Setup& setup, void (Rnn::*work)() const) {
  say(label, " ");
  passes([&] {
    const Rnn rnn(setup);
    std::vector<double> times(7);
    for (double& time : times) {
      const auto start = std::chrono::steady_clock::now();
      (rnn.*work)();
      wait();
      time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
                 .count();
    }
    std::sort(times.begin(), times.end());
    say(times[times.size() / 2], " ms");
  });
}

void cost_of_layouts() {
  Setup stack = stack_sized();
  stack.layers = 1;
  for (auto [name, setup] :
       Named<Setup>{{"full rows:", step_sized()}, {"; unequal rows:", stack}}) {
    say(name);
    say_cost(" batch-major", setup, &Rnn::train);
    setup.layout = kTimeMajor;
    say_cost(", time-major", setup, &Rnn::train);
    setup.layout = kPacked;
    setup.padded_io = false;
    say_cost(", packed", setup, &Rnn::train);
  }
}

void cost_of_dropout() {
  for (const auto& [name, cell] : kCells) {
    Setup setup = stack_sized();
    setup.cell = cell;
    say(cell == kCells.front().second ? "" : "; ", name);
    say_cost(": none", setup, &Rnn::forward);
    setup.dropout = 0.5;
    say_cost(", rate 0.5", setup, &Rnn::forward);
  }
}

void determinism() {
  const Rnn first(step_sized()), later(step_sized());
  first.train();
  int differing = 0;
  for (int run = 0; run < 10; ++run) {
    later.train();
    differing += std::any_of(kResults.begin(), kResults.end(), [&](const auto& result) {
      return (first.*result.second).read() != (later.*result.second).read();
    });
  }
  say(differing, " of 10 runs differ from the first");
}

void capture() {
  const Rnn eager(ragged()), captured(ragged());
  eager.train();
  wait();
  passes([&] {
    internal::cuda::Graph graph;
    internal::cuda::GraphExec executable;
    CHECKED(cudaStreamBeginCapture, stream(), cudaStreamCaptureModeThreadLocal);
    captured.train();
    CHECKED(cudaStreamEndCapture, stream(), Into(graph));
    CHECKED(cudaGraphInstantiate, Into(executable), graph.get(), 0);
    // Other lengths in between would show a graph that reads them from memory of the handle's.
    const Rnn other({.directions = 2, .lengths = {5, 1, 1, 2, 5, 3, 4, 1}});
    other.train();
    CHECKED(cudaGraphLaunch, executable.get(), stream());
    say("the replay against a plain run: ");
    compare_results(captured, eager);
  });
}

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
void legacy_swish() {
  Floats values = noise(64, 1, 4);
  const Buffer x(values, CUDNN_DATA_FLOAT), y(Floats(64, kNaN), CUDNN_DATA_FLOAT);
  const TensorDescriptor shape = packed_tensor(CUDNN_DATA_FLOAT, {1, 64, 1, 1});
  for (float& value : values) value /= 1 + std::exp(-value);
  passes([&] {
    Owned<cudnnActivationDescriptor_t, cudnnDestroyActivationDescriptor> swish;
    const float one = 1, zero = 0;
    CHECKED(cudnnCreateActivationDescriptor, Into(swish));
    CHECKED(cudnnSetActivationDescriptor, swish.get(), CUDNN_ACTIVATION_SWISH, CUDNN_PROPAGATE_NAN,
            0);
    CHECKED(cudnnActivationForward, handle(), swish.get(), &one, shape.get(), x.data(), &zero,
            shape.get(), y.data());
    say("against x * sigmoid(x), where NaN means unwritten: ", compare(y.read(), values));
  });
}
#pragma GCC diagnostic pop

void dropout_without_states() {
  const Buffer x(noise(64, 1), CUDNN_DATA_FLOAT), y(x.bytes()), reserve(x.bytes());
  const TensorDescriptor shape = packed_tensor(CUDNN_DATA_FLOAT, {1, 64, 1, 1});
  const bool accepted = passes([&] {
    DropoutDescriptor dropout;
    CHECKED(cudnnCreateDropoutDescriptor, Into(dropout));
    CHECKED(cudnnSetDropoutDescriptor, dropout.get(), handle(), 0.5F, nullptr, 0, 1);
    CHECKED(cudnnDropoutForward, handle(), dropout.get(), shape.get(), x.data(), shape.get(),
            y.data(), reserve.data(), reserve.bytes());
  });
  if (accepted) say("accepted");
}

/// A training step that breaks one rule, in its setup or by what `spoil` does to it.
Question rule(
    const std::string& name, const std::string& fault, const Setup& setup,
    const std::function<void(Rnn&)>& spoil = [](Rnn&) {}) {
  const auto ask = [=] {
    const bool accepted = passes([&] {
      Rnn rnn(setup);
      spoil(rnn);
      rnn.train();
      wait();
    });
    if (accepted) say("accepted");
  };
  return {"rule_" + name, "What is the status for " + fault + "?", ask};
}

std::function<void(Rnn&)> output_as(const Setup& setup) {
  return [=](Rnn& rnn) { rnn.y_descriptor = describe_data(setup, setup.units); };
}

std::vector<Question> rules() {
  return {
      rule("skip_input", "SKIP_INPUT with another input size", {.input = CUDNN_SKIP_INPUT}),
      rule("padded_io", "an unpacked layout without PADDED_IO_ENABLED",
           {.padded_io = false, .lengths = {2, 5}}),
      rule("pseudo_layer", "a pseudo-layer out of range", {}, [](Rnn& rnn) { rnn.locate(1, 0); }),
      rule("y_width", "y of another width", {}, output_as({.units = 16})),
      rule("y_layout", "y in another layout than x", {}, output_as({.layout = kTimeMajor})),
      rule("y_lengths", "y with other lengths than x", {},
           output_as({.lengths = std::vector(8, 4)})),
      rule("y_type", "y of another type", {}, output_as({.type = CUDNN_DATA_BFLOAT16})),
      rule("state_shape", "states that are batch-major", {},
           [](Rnn& rnn) {
             rnn.state_descriptor =
                 packed_tensor(CUDNN_DATA_FLOAT, {rnn.setup.rows(), 1, rnn.setup.units});
           }),
      rule("null_workspace", "no workspace", {}, [](Rnn& rnn) { rnn.work = Buffer(); }),
      rule("short_workspace", "half a workspace", {},
           [](Rnn& rnn) { rnn.work = Buffer(rnn.work.bytes() / 2); }),
      rule("set_gradients", "WGRAD_MODE_SET", {},
           [](Rnn& rnn) { rnn.gradient_mode = CUDNN_WGRAD_MODE_SET; }),
      rule("weight_alignment", "weights at an odd address", {},
           [](Rnn& rnn) { rnn.weight_offset = 1; }),
      {"rule_dropout_states", "What is the status for dropout with no states?",
       dropout_without_states},
  };
}

Question persistent(const std::string& name, const std::string& what, const Setup& setup) {
  return {"persistent_" + name,
          "Do the persistent algorithms take " + what + ", and agree with STANDARD?",
          [=] { persistent_with(setup); }};
}

Question limit(const std::string& name, cudnnRNNAlgo_t algorithm, cudnnRNNMode_t cell) {
  return {"limit_" + name, "Which sizes does this algorithm take, and which call refuses?",
          [=] { persistent_limit(algorithm, cell); }};
}

}  // namespace

std::vector<Question> all_questions() {
  std::vector<Question> questions = {
      {"versions", "Which cuDNN answers?", versions},
      {"weight_layout",
       "At which bytes, in which shapes, lie the weights of a two-way GRU(2) of 3 inputs?",
       [] { weight_layout({.cell = CUDNN_GRU, .directions = 2, .inputs = 3, .units = 2}); }},
      {"absent_biases", "What is reported for a bias that is absent?", absent_biases},
      {"zero_length", "What becomes of a row of length 0?",
       [] {
         zero_lengths({0, 5, 3});
       }},
      {"zero_lengths", "And if all rows have length 0?",
       [] {
         zero_lengths({0, 0, 0});
       }},
      {"padded_dx", "What is written to the padding of dx?", padded_dx},
      {"nan_in_padded_x", "Does NaN in the padding of x leak?", [] { nan_in_padding(&Rnn::x); }},
      {"nan_in_padded_dy", "Does NaN in the padding of dy leak?", [] { nan_in_padding(&Rnn::dy); }},
      {"short_row_states", "What is hy for a short row?", short_row_states},
      persistent("time_major", "full time-major rows", {.layout = kTimeMajor}),
      persistent("batch_major", "batch-major data", {}),
      persistent("two_directions", "two directions", {.directions = 2}),
      persistent("short_rows", "equal lengths below the most", {.layout = kTimeMajor, .steps = 7}),
      persistent("unequal_rows", "unequal lengths",
                 {.layout = kTimeMajor, .lengths = ragged().lengths}),
      persistent("bfloat16", "bfloat16", {.type = CUDNN_DATA_BFLOAT16, .layout = kTimeMajor}),
      persistent("dropout", "built-in dropout",
                 {.layout = kTimeMajor, .layers = 2, .dropout = 0.5}),
      limit("dynamic_LSTM", kDynamic, CUDNN_LSTM),
      {"determinism", "Do runs repeat bit for bit?", determinism},
      {"capture", "Can a step with unequal lengths be captured in a graph?", capture},
      {"legacy_swish", "Does cudnnActivationForward run swish?", legacy_swish},
      {"cost_layouts", "What does an LSTM's training step cost in each layout?", cost_of_layouts},
      {"cost_dropout", "What does built-in dropout cost a stack's forward pass?", cost_of_dropout},
  };
  for (const auto& [name, cell] : kCells) {
    questions.push_back(limit(std::string("static_") + name, kStatic, cell));
    questions.push_back(limit(std::string("small_h_") + name, kSmall, cell));
  }
  for (const Question& question : rules()) questions.push_back(question);
  return questions;
}

}  // namespace cornu::probe
