// Finite-difference checks of the ops that are not element-wise.

#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/random.h>

#include "samples.h"

namespace cornu::test {
namespace {

using X = const Tensor&;

struct Differentiable {
  const char* name;
  Tensor (*op)(X x, X w);  // Of shapes (2, 3, 4) and (4, 3).
};

Tensor labels() { return Tensor({{0, 3, 1}, {2, 2, 0}}); }

const Differentiable kOps[] = {
    {"copy", [](X x, X) { return copy(x); }},
    {"where", [](X x, X w) { return where(x > 0, x, transpose(w)); }},
    {"clip",
     [](X x, X w) {
       return clip(x, -abs(w[{0, 0}]), abs(transpose(w)));
     }},
    {"sum",
     [](X x, X) {
       return sum(x, {0, -1});
     }},
    {"sum_kept", [](X x, X) { return sum(x, 1, true); }},
    {"prod",
     [](X x, X) {
       return prod(x, {0, 2});
     }},
    {"mean", [](X x, X) { return mean(x, 1); }},
    {"max",
     [](X x, X) {
       return max(x, {0, 2});
     }},
    {"min", [](X x, X) { return min(x, 1, true); }},
    {"var", [](X x, X) { return var(x, -1); }},
    {"stddev", [](X x, X) { return stddev(x, 1); }},
    {"logsumexp",
     [](X x, X) {
       return logsumexp(x, {0, 1});
     }},
    {"cumsum", [](X x, X) { return cumsum(x, 1); }},
    {"cumsum_flat", [](X, X w) { return cumsum(w); }},
    {"top_k", [](X x, X) { return top_k(x, 2)[0]; }},
    {"softmax", [](X x, X) { return softmax(x); }},
    {"softmax_middle", [](X x, X) { return softmax(x, 1); }},
    {"log_softmax", [](X x, X) { return log_softmax(x); }},
    {"log_softmax_first", [](X x, X) { return log_softmax(x, 0); }},
    {"matmul", [](X x, X w) { return matmul(x[0], w); }},
    {"matmul_batch_left", [](X x, X w) { return matmul(x, w); }},
    {"matmul_batch_right", [](X x, X w) { return matmul(w, x); }},
    {"matmul_batches", [](X x, X) { return matmul(expand_dims(x, 1), swapaxes(x, 1, 2)); }},
    {"matmul_vector_left", [](X x, X w) { return matmul(w[0], x); }},
    {"matmul_vector_right",
     [](X x, X w) {
       return matmul(x, w[{kAll, 1}]);
     }},
    {"matmul_vectors", [](X, X w) { return matmul(w[0], w[1]); }},
    {"affine", [](X x, X w) { return internal::affine(x, w, w[0]); }},
    {"affine_no_bias", [](X x, X w) { return internal::affine(flip(x), w, {}); }},
    {"reshape",
     [](X x, X) {
       return reshape(x, {4, -1});
     }},
    {"reshape_strided", [](X x, X) { return reshape(transpose(x), {-1}); }},
    {"transpose",
     [](X x, X) {
       return transpose(x, {1, 2, 0});
     }},
    {"moveaxis", [](X x, X) { return moveaxis(x, 0, -1); }},
    {"squeeze", [](X x, X) { return squeeze(expand_dims(x, 1)); }},
    {"broadcast_to",
     [](X, X w) {
       return broadcast_to(expand_dims(w, 1), {2, 4, 2, 3});
     }},
    {"flip",
     [](X x, X) {
       return flip(x, {0, 2});
     }},
    {"split", [](X x, X) { return stack(split(x, 2, -1)); }},
    {"split_one_part",
     [](X x, X) {
       return split(x, {1, 3}, 2)[1];
     }},
    {"unstack",
     [](X x, X) {
       const auto [a, b, c] = unstack(x, 1).unpack<3>();
       return a * c;
     }},
    {"concatenate",
     [](X x, X w) {
       return concatenate({x[0], transpose(w), x[0]}, -1);
     }},
    {"stack",
     [](X x, X w) {
       return stack({x[1], transpose(w)}, 1);
     }},
    {"tile",
     [](X, X w) {
       return tile(w, {2, 1, 2});
     }},
    {"repeat", [](X x, X) { return repeat(x, 2, 1); }},
    {"pad",
     [](X, X w) {
       return pad(w, {{1, 2}, {0, 1}}, {.constant_values = 0.5});
     }},
    {"get_item",
     [](X x, X) {
       return x[{-1, kNewAxis, Slice{.step = -2}, Slice{1}}];
     }},
    {"slice",
     [](X x, X) {
       return slice(x, {0, 1, 1}, {-1, 1, 2});
     }},
    {"slice_update",
     [](X x, X w) {
       return slice_update(x[0], {1, 1}, w[Slice{0, 2}]);
     }},
    {"take",
     [](X x, X) {
       return take(x, Tensor({{2, 0}, {-1, 2}}), 1);
     }},
    {"take_flat",
     [](X x, X) {
       return take(x, Tensor({5, 5, -1}));
     }},
    {"take_along_axis",
     [](X x, X) {
       return take_along_axis(x, Tensor({{{2, 0, 1, 1}, {-1, 0, 0, 2}}}), 1);
     }},
    {"lookup_rows", [](X, X w) { return internal::lookup_rows(w, labels()); }},
    {"shuffle", [](X x, X) { return random::shuffle(x, {.axis = 2, .seed = 1}); }},
    {"dropout", [](X x, X) { return random::dropout(x, 0.4, {.seed = 1}); }},
    {"dropout_noise_shape", [](X x, X) { return random::dropout(x, 0.4, {Shape{3, 1}, 2}); }},
    {"binary_logits", [](X x, X) { return binary_crossentropy(sigmoid(x[0]), x[1], true); }},
    {"binary_sigmoid", [](X x, X) { return binary_crossentropy(sigmoid(x[0]), sigmoid(x[1])); }},
    {"binary", [](X x, X) { return binary_crossentropy(sigmoid(x[0]), sigmoid(x[1]) * 0.9); }},
    {"categorical_logits",
     [](X x, X) { return categorical_crossentropy(exp(x[0]), x[1], true, 0); }},
    {"categorical_softmax",
     [](X x, X) { return categorical_crossentropy(softmax(x[0]), softmax(x[1])); }},
    {"categorical", [](X x, X) { return categorical_crossentropy(softmax(x[0]), exp(x[1])); }},
    {"sparse_logits", [](X x, X) { return sparse_categorical_crossentropy(labels(), x, true); }},
    {"sparse_softmax",
     [](X x, X) { return sparse_categorical_crossentropy(labels(), softmax(x)); }},
    {"sparse", [](X x, X) { return sparse_categorical_crossentropy(labels(), exp(x)); }},
};

class Gradient : public ::testing::TestWithParam<Differentiable> {
 protected:
  Tensor x_ = noise({2, 3, 4}, 1, DType::float64);
  Tensor w_ = noise({4, 3}, 2, DType::float64);
};

TEST_P(Gradient, MatchesFiniteDifferences) {
  EXPECT_TRUE(has_right_gradients([&] { return GetParam().op(x_, w_); }, {x_, w_}));
}

TEST_P(Gradient, CanBeDifferentiatedAgain) {
  // The sine makes the incoming gradient depend on the sources, even for a linear op.
  const auto first = [&] {
    const Tensors gradients = grad([&] { return sin(GetParam().op(x_, w_)); }, {x_, w_});
    return gradients[0] + transpose(gradients[1]);
  };
  EXPECT_TRUE(has_right_gradients(first, {x_, w_}));
}

TEST_P(Gradient, IsTheSameInFloat32AndInAnyLayout) {
  const auto gradients = [](X x, X w) {
    return grad([&] { return sin(GetParam().op(x, w)); }, {x, w});
  };
  const Tensors want = gradients(x_, w_);
  const Tensors xs = layouts_of(cast(x_, DType::float32)),
                ws = layouts_of(cast(w_, DType::float32));
  for (std::size_t i = 0; i < xs.size(); ++i) {
    const Tensors got = gradients(xs[i], ws[i]);
    EXPECT_EQ(got[0].dtype(), DType::float32);
    EXPECT_TRUE(is_close(got[0], want[0], 2e-5)) << xs[i].strides();
    EXPECT_TRUE(is_close(got[1], want[1], 2e-5)) << ws[i].strides();
  }
}

INSTANTIATE_TEST_SUITE_P(All, Gradient, ::testing::ValuesIn(kOps),
                         [](const auto& entry) { return std::string(entry.param.name); });

TEST(Gradients, OfEmptyTensorsAreEmptyOrZero) {
  const Tensor x = zeros({0, 3}), w = ones({3, 2}), b = ones({2});
  const Tensors gradients =
      grad([&] { return sum(softmax(internal::affine(x, w, b)) * b) + sum(take(w, arange(0), 0)); },
           {x, w, b});
  EXPECT_TRUE(is_same(gradients[0], x));
  EXPECT_TRUE(is_same(gradients[1], zeros_like(w)));
  EXPECT_TRUE(is_same(gradients[2], zeros_like(b)));
}

}  // namespace
}  // namespace cornu::test
