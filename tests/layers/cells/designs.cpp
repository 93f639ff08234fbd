#include <cornu/tests/layers/cells/designs.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops.h>
#include <cornu/tests/layers/recurrent/fixtures.h>
#include <cornu/tests/support/checks.h>

namespace cornu::test {

namespace {

using T = const Tensor&;
using Ts = const Tensors&;
constexpr std::int64_t F = kFeatures;

CellOutput only(const Tensor& h) { return {h, {h}}; }

CellOutput lstm_gates(T z, T old_c) {
  const auto [i, f, g, o] = split(z, 4, -1).unpack<4>();
  const Tensor c = sigmoid(f) * old_c + sigmoid(i) * tanh(g);
  const Tensor h = sigmoid(o) * tanh(c);
  return {h, {h, c}};
}

Tensor normalized(T x, T gain) {
  return (x - mean(x, -1, true)) / sqrt(var(x, -1, true) + 1) * gain;
}

std::vector<Design> gated_designs() {
  return {
      lstm_design(7),
      {"joined_lstm",
       {19, 19},
       19,
       {{F + 19, 76}, {76}},
       [](T x, Ts s, Ts w) {
         return lstm_gates(matmul(concatenate({x, s[0]}, -1), w[0]) + w[1], s[1]);
       }},
      {"peephole",
       {16, 16},
       16,
       {{F, 48}, {16, 48}, {2, 16}},
       [](T x, Ts s, Ts w) {
         const Tensor z = matmul(x, w[0]) + matmul(s[0], w[1]);
         const Tensor f = sigmoid(z[{kAll, Slice{0, 16}}] + w[2][0] * s[1]);
         const Tensor c = f * s[1] + (1 - f) * tanh(z[{kAll, Slice{16, 32}}]);
         const Tensor h = sigmoid(z[{kAll, Slice{32}}] + w[2][1] * c) * tanh(c);
         return CellOutput{h, {h, c}};
       }},
      {"layer_norm_lstm",
       {9, 9},
       9,
       {{F, 36}, {9, 36}, {36}, {36}},
       [](T x, Ts s, Ts w) {
         return lstm_gates(normalized(matmul(x, w[0]), w[2]) + normalized(matmul(s[0], w[1]), w[3]),
                           s[1]);
       }},
      {"gru",
       {11},
       11,
       {{F, 11}, {F, 11}, {F, 11}, {11, 11}, {11, 11}, {11, 11}, {11}},
       [](T x, Ts s, Ts w) {
         const Tensor z = sigmoid(matmul(x, w[0]) + matmul(s[0], w[3]) + w[6]);
         const Tensor r = sigmoid(matmul(x, w[1]) + matmul(s[0], w[4]));
         return only(z * s[0] + (1 - z) * tanh(matmul(x, w[2]) + matmul(r * s[0], w[5])));
       }},
      {"minimal_gated",
       {33},
       33,
       {{33 + F, 33}, {33 + F, 33}},
       [](T x, Ts s, Ts w) {
         const Tensor f = hard_sigmoid(matmul(concatenate({s[0], x}, 1), w[0]));
         return only((1 - f) * s[0] + f * tanh(matmul(concatenate({f * s[0], x}, 1), w[1])));
       }},
      {"multiplicative",
       {6},
       6,
       {{F, 40}, {6, 40}, {40, 6}, {F, 6}},
       [](T x, Ts s, Ts w) {
         return only(tanh(matmul(matmul(x, w[0]) * matmul(s[0], w[1]), w[2]) + matmul(x, w[3])));
       }},
      {"independent",
       {8},
       8,
       {{F, 8}, {8}, {1}},
       [](T x, Ts s, Ts w) { return only(relu(matmul(x, w[0]) + w[1] * s[0] + w[2])); }},
      {"projected",
       {3, 20},
       40,
       {{F, 80}, {3, 80}, {20, 3}, {20, 17}, {17, 40}, {40}},
       [](T x, Ts s, Ts w) {
         const CellOutput next = lstm_gates(matmul(x, w[0]) + matmul(s[0], w[1]), s[1]);
         return CellOutput{matmul(gelu(matmul(next.output, w[3])), w[4]) + w[5],
                           {matmul(next.output, w[2]), next.states[1]}};
       }},
      {"deep_input",
       {4},
       4,
       {{F, 35}, {35}, {35, 4}, {4, 4}},
       [](T x, Ts s, Ts w) {
         return only(tanh(matmul(silu(matmul(x, w[0]) + w[1]), w[2]) + matmul(s[0], w[3])));
       }},
      {"ordered",
       {12},
       12,
       {{F + 12, 24}},
       [](T x, Ts s, Ts w) {
         const Tensors z = split(matmul(concatenate({x, s[0]}, 1), w[0]), 2, 1);
         const Tensor forget = cumsum(softmax(z[0]), 1);
         return only(forget * s[0] + (1 - forget) * tanh(z[1]));
       }},
  };
}

std::vector<Design> shaped_designs() {
  return {
      {"attention",
       {36},
       9,
       {{F, 9}, {9, 9}},
       [](T x, Ts s, Ts w) {
         const Tensor memory = reshape(s[0], {-1, 4, 9}), query = matmul(x, w[0]);
         const Tensor scores = sum(tanh(matmul(memory, w[1])) * expand_dims(query, 1), -1);
         const Tensor read = sum(expand_dims(softmax(scores), -1) * memory, 1);
         const Tensor newest = expand_dims(tanh(read + query), 1);
         return CellOutput{read,
                           {reshape(concatenate({memory[{kAll, Slice{1}}], newest}, 1), {-1, 36})}};
       }},
      {"fast_weights",
       {9},
       3,
       {{F, 9}},
       [](T x, Ts s, Ts w) {
         const auto [q, k, v] = split(expand_dims(tanh(matmul(x, w[0])), -1), 3, 1).unpack<3>();
         const Tensor memory = 0.9 * reshape(s[0], {-1, 3, 3}) + matmul(v, swapaxes(k, 1, 2));
         return CellOutput{squeeze(matmul(memory, q), -1), {reshape(memory, {-1, 9})}};
       }},
      {"strided",
       {10},
       10,
       {{F, 10}, {2, 5}},
       [](T x, Ts s, Ts w) {
         const Tensor z = flip(s[0], 1) + matmul(x, w[0]);
         const Tensor pairs = stack({z[{kAll, Slice{0, 10, 2}}], z[{kAll, Slice{1, 10, 2}}]}, 1);
         const Tensor shares = softmax(pairs * w[1], 1) + cumsum(pairs, 1) - min(pairs, 1, true);
         return only(sin(reshape(swapaxes(shares, 1, 2), {-1, 10})));
       }},
      {"swapping",
       {F, F, 1},
       F,
       {{F}},
       [](T x, Ts s, Ts w) {
         return CellOutput{s[0], {s[1], s[0] * w[0] + x, s[2] + max(x, 1, true)}};
       }},
      {"idle_states",
       {F, 3, 2},
       2 * F + 1,
       {{2}},
       [](T x, Ts s, Ts w) {
         const Tensor column = ones({x.shape()[0], 1}, x.dtype());
         return CellOutput{concatenate({x, column, x}, 1),
                           {s[0], zeros_like(s[1]), broadcast_to(w[0], s[2].shape())}};
       }},
      {"stateless",
       {},
       3,
       {{F, 3}},
       [](T x, Ts, Ts w) {
         return CellOutput{matmul(x, w[0]), {}};
       }},
      {"tied",
       {F},
       F,
       {{F, F}},
       [](T x, Ts s, Ts w) {
         const Tensor unit = w[0] / sqrt(sum(square(w[0]), 0, true));
         return only(tanh(matmul(x, w[0]) + matmul(matmul(s[0], w[0]), transpose(unit))));
       }},
  };
}

std::vector<Design> pointwise_designs() {
  return {
      {"clipped",
       {13},
       13,
       {{F, 13}, {13, 13}},
       [](T x, Ts s, Ts w) {
         const Tensor z = clip(matmul(x, w[0]) + matmul(s[0], w[1]), -0.5, 0.7);
         const Tensor fired = (z > 0.1) & ~(s[0] >= 0.3);
         return only(where(fired, z, maximum(z, s[0]) - minimum(0.2, z)) +
                     z * (1 - fired) / full_like(fired, 2.5, DType::int32));
       }},
      {"straight_through",
       {4},
       4,
       {{F, 4}, {4}},
       [](T x, Ts s, Ts w) {
         const Tensor z = matmul(x, w[0]) + s[0] * stop_gradient(w[1]);
         return only(z + stop_gradient(round(z * 4) / 4 - z) - logsumexp(z, 1, true));
       }},
      {"every_function",
       {3},
       3,
       {{F, 3}, {3}},
       [](T x, Ts s, Ts w) {
         const Tensor z = tanh(matmul(x, w[0]) + s[0] + w[1]), p = 2 + z;
         return only(0.1 * (abs(z) + rsqrt(p) + exp(z) * expm1(z) + log(p) * log1p(p) + cos(z) +
                            erf(z) + softplus(z) + sign(z) * floor(p) - ceil(p) + power(p, z) +
                            power(z, 2) + power(z, 3) + mod(7 * p, 1 + p * p) + floor_divide(9, p) +
                            elu(z) + log_softmax(z)));
       }},
      {"dropping",
       {6, 6},
       6,
       {{F + 6, 24}},
       [](T x, Ts s, Ts w) {
         const Tensor joined = DesignedCell::sequence_dropout(concatenate({x, s[0]}, 1), 0.3);
         const Tensor z = matmul(joined, DesignedCell::sequence_dropout(w[0], 0.2));
         return lstm_gates(DesignedCell::training() ? z : z / 2, s[1]);
       }},
  };
}

}  // namespace

DesignedCell::DesignedCell(Design design, DTypePolicy dtype)
    : LayerOf(LayerOptions{.dtype = dtype}),
      design_(std::move(design)),
      weights_(design_.weights.size()) {}

void DesignedCell::build(const Shape& /*input*/) const {
  for (std::size_t i = 0; i < weights_.size(); ++i) {
    add_weight(weights_[i], "w" + std::to_string(i), design_.weights[i]);
  }
}

Design lstm_design(std::int64_t units) {
  return {"lstm",
          {units, units},
          units,
          {{F, 4 * units}, {units, 4 * units}, {4 * units}},
          [](T x, Ts s, Ts w) {
            return lstm_gates(matmul(x, w[0]) + matmul(s[0], w[1]) + w[2], s[1]);
          }};
}

std::vector<Design> all_designs() {
  std::vector<Design> designs = gated_designs();
  for (const std::vector<Design>& more : {shaped_designs(), pointwise_designs()}) {
    designs.insert(designs.end(), more.begin(), more.end());
  }
  return designs;
}

Design design_named(const std::string& name) {
  const std::vector<Design> designs = all_designs();
  return designs.at(std::find_if(designs.begin(), designs.end(),
                                 [&](const Design& design) { return design.name == name; }) -
                    designs.begin());
}

RNN layer_for(const Design& design, RNNOptions options, const DTypePolicy& dtype) {
  options.dtype = dtype;
  RNN layer(DesignedCell(design, dtype), options);
  build_with_noise(layer, {options.stateful ? 3 : kAnySize, kAnySize, kFeatures});
  return layer;
}

::testing::AssertionResult paths_agree(const Layer& layer, const Tensor& x,
                                       const CallOptions& options, double tolerance, int used) {
  const auto outcome = [&](Path path) {
    force(layer, path);
    set_random_seed(3);
    Tensors all = results_and_gradients(layer, x, options, used);
    // With no gradient to prepare, a program is another.
    for (const Tensor& result : layer.outputs(x, options)) all.push_back(result);
    return all;
  };
  const Tensors want = outcome(Path::unrolled), got = outcome(Path::fused);
  for (std::size_t i = 0; i < want.size(); ++i) {
    if (!all(isfinite(want[i])).item<bool>() || got[i].dtype() != want[i].dtype()) {
      return ::testing::AssertionFailure() << "tensor " << i << " is " << want[i];
    }
    auto closeness = is_close(got[i], want[i], tolerance, tolerance);
    if (!closeness) return closeness << " in tensor " << i << " of " << want.size();
  }
  return ::testing::AssertionSuccess();
}

}  // namespace cornu::test
