#include <cmath>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/ops/ctc.h>
#include <cornu/layers/input.h>
#include <cornu/models/losses/structured.h>
#include <cornu/models/model.h>
#include <cornu/tests/models/objectives/samples.h>

namespace cornu::test {
namespace {

Tensor labels() { return Tensor({{1, 1, 2}, {3, 2, 0}, {0, 0, 0}}); }

// The numbers written out in this file are from Keras 3.15.
TEST(Ctc, GivesKerasLosses) {
  const Tensor logits = waves({3, 6, 4});
  EXPECT_TRUE(
      is_close(losses::CTC({"none"})(labels(), logits), Tensor({5.720581, 3.74717, 5.801172})));
  const Tensor target({{1, 1, 2}, {0, 2, -1}, {99, 99, 99}});
  EXPECT_TRUE(is_close(ctc_loss(target, logits, Tensor({3, 2, 0}), Tensor({4, 5, 2}), 3),
                       Tensor({9.308361, 3.882313, 6.763068})));
}

TEST(Ctc, HasRightGradients) {
  const Tensor logits = noise({3, 6, 4}, 1, DType::float64);
  const auto loss = [&] {
    return ctc_loss(labels(), logits, Tensor({3, 2, 0}), Tensor({6, 3, 2}));
  };
  EXPECT_TRUE(has_right_gradients(loss, logits));
}

TEST(Ctc, SkipsMaskedStepsWhereverTheyLie) {
  const Tensor logits = waves({3, 6, 4}), junk = full({3, 1, 4}, std::nan(""));
  const Tensors halves = split(logits, 2, 1);
  const Tensor padded = concatenate({junk, halves[0], junk, halves[1]}, 1);
  const Tensor mask = ~isnan(padded[{kAll, kAll, 0}]);
  const auto [loss, gradients] =
      value_and_grad([&] { return losses::CTC()(labels(), padded.with_mask(mask)); }, padded);
  EXPECT_TRUE(is_close(loss, losses::CTC()(labels(), logits)));
  EXPECT_TRUE(all(isfinite(gradients[0])).item<bool>());
}

TEST(Ctc, GivesInfinityAndNoGradientForTooFewSteps) {
  const Tensor logits = waves({3, 3, 4});  // 1, 1, 2 needs a blank too.
  const auto [loss, gradients] =
      value_and_grad([&] { return losses::CTC({"none"})(labels(), logits); }, logits);
  EXPECT_TRUE(is_same(isinf(loss), Tensor({true, false, false})));
  EXPECT_TRUE(is_close(gradients[0][0], zeros({3, 4}), 0));
  EXPECT_TRUE(all(isfinite(gradients[0])).item<bool>());
}

TEST(Ctc, StaysExactOverALongSequence) {
  // With even odds, each of the steps * (steps + 1) / 2 alignments of one label is as likely.
  const double steps = 400;
  const Tensor loss = losses::CTC()(ones({1, 1}), zeros({1, 400, 50}));
  EXPECT_TRUE(
      is_close(loss, Tensor(steps * std::log(50) - std::log(steps * (steps + 1) / 2)), 0, 1e-6));
}

TEST(Ctc, DecodesAsKerasDoes) {
  const Tensor scores = cast(2 * sin(0.37 * power(ramp({2, 6, 3}), 1.3)), DType::float32),
               lengths({6, 4});
  const Tensors merged = ctc_decode(scores, lengths);
  EXPECT_TRUE(is_same(merged[0], Tensor({2, 1, 1, -1, -1, -1, 1, 2, -1, -1, -1, -1}, {1, 2, 6})));
  EXPECT_TRUE(is_close(merged[1], Tensor({-5.99173, -4.509072}, {2, 1})));
  EXPECT_TRUE(is_same(ctc_decode(scores, lengths, {.merge_repeated = false, .mask_index = 1})[0],
                      Tensor({2, 0, 0, 0, -1, -1, 0, 2, 0, -1, -1, -1}, {1, 2, 6})));
}

TEST(Ctc, MayBeANodeOfAGraph) {
  const Tensor target = Input({3}), logits = Input({6, 4}), length = Input({1});
  const Model model({target, logits, length},
                    {ctc_loss(target, logits, length, 2 * length), ctc_decode(logits, length)[1]});
  const Tensor lengths({2, 2, 1}, {3, 1}), values = waves({3, 6, 4});
  const Tensors results = model.outputs({labels(), values, lengths});
  EXPECT_TRUE(is_close(results[0], ctc_loss(labels(), values, lengths, 2 * lengths)));
  EXPECT_TRUE(is_close(results[1], ctc_decode(values, lengths)[1]));
}

TEST(Ctc, RefusesLengthsAndLabelsOutOfRange) {
  const Tensor logits = waves({3, 6, 4}), three = full({3}, 3);
  EXPECT_TRUE(throws<ValueError>([&] { ctc_loss(labels(), logits, three, 3 * three); },
                                 {"output_length", "9"}));
  EXPECT_TRUE(
      throws<ShapeError>([&] { ctc_loss(labels(), logits, ones({2}), three); }, {"target_length"}));
  EXPECT_TRUE(
      throws<IndexError>([&] { ctc_loss(2 * labels(), logits, three, three); }, {"from 0 to 3"}));
  EXPECT_TRUE(
      throws<ValueError>([&] { ctc_loss(labels(), logits, three, three, 4); }, {"mask_index"}));
  EXPECT_TRUE(
      throws<UnsupportedError>([&] { ctc_decode(logits, three, {"beam_search"}); }, {"greedy"}));
}

}  // namespace
}  // namespace cornu::test
