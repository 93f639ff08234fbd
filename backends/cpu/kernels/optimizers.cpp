#include <cornu/backends/cpu/kernels/optimizers.h>

#include <array>

#include <cornu/backends/cpu/copy.h>
#include <cornu/backends/cpu/parallel.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cornu/backends/cpu/kernels/optimizers.cpp"
#include <hwy/foreach_target.h>

#include <cornu/backends/cpu/kernels/loops-inl.h>
#include <cornu/backends/cpu/kernels/vector_math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace cornu::internal::cpu::HWY_NAMESPACE {
namespace {

/// A step's arrays, in the order of its fields. An absent one is null.
template <class T>
using Arrays = std::array<T*, 5>;

template <class T>
HWY_FLATTEN void update(const SgdStep& step, Arrays<T> arrays, std::int64_t begin,
                        std::int64_t end) {
  T *weight = arrays[0], *gradient = arrays[1], *velocity = arrays[2];
  const double rate = step.learning_rate, momentum = step.momentum;
  const bool nesterov = step.nesterov;
  for_each_vector<T>(begin, end, [=](auto d, std::int64_t i) HWY_ATTR {
    auto change = hn::Mul(hn::LoadU(d, gradient + i), Splat(d, -rate));
    if (velocity != nullptr) {
      const auto m = hn::MulAdd(hn::LoadU(d, velocity + i), Splat(d, momentum), change);
      hn::StoreU(m, d, velocity + i);
      change = nesterov ? hn::MulAdd(m, Splat(d, momentum), change) : m;
    }
    hn::StoreU(hn::Add(hn::LoadU(d, weight + i), change), d, weight + i);
  });
}

template <class T>
HWY_FLATTEN void update(const RmspropStep& step, Arrays<T> arrays, std::int64_t begin,
                        std::int64_t end) {
  T *weight = arrays[0], *gradient = arrays[1], *mean_square = arrays[2], *velocity = arrays[3],
    *mean_gradient = arrays[4];
  const double rate = step.learning_rate, rho = step.rho, momentum = step.momentum,
               epsilon = step.epsilon;
  for_each_vector<T>(begin, end, [=](auto d, std::int64_t i) HWY_ATTR {
    const auto g = hn::LoadU(d, gradient + i), share = hn::Mul(g, Splat(d, 1 - rho));
    auto v = hn::MulAdd(hn::LoadU(d, mean_square + i), Splat(d, rho), hn::Mul(share, g));
    hn::StoreU(v, d, mean_square + i);
    if (mean_gradient != nullptr) {
      const auto a = hn::MulAdd(hn::LoadU(d, mean_gradient + i), Splat(d, rho), share);
      hn::StoreU(a, d, mean_gradient + i);
      v = hn::NegMulAdd(a, a, v);
    }
    auto change = hn::Div(hn::Mul(g, Splat(d, rate)), hn::Sqrt(hn::Add(v, Splat(d, epsilon))));
    if (velocity != nullptr) {
      change = hn::MulAdd(hn::LoadU(d, velocity + i), Splat(d, momentum), change);
      hn::StoreU(change, d, velocity + i);
    }
    hn::StoreU(hn::Sub(hn::LoadU(d, weight + i), change), d, weight + i);
  });
}

template <class T>
HWY_FLATTEN void update(const AdamStep& step, Arrays<T> arrays, std::int64_t begin,
                        std::int64_t end) {
  T *weight = arrays[0], *gradient = arrays[1], *mean = arrays[2], *mean_square = arrays[3],
    *max_mean_square = arrays[4];
  const double size = step.step_size, beta_1 = step.beta_1, beta_2 = step.beta_2,
               epsilon = step.epsilon;
  for_each_vector<T>(begin, end, [=](auto d, std::int64_t i) HWY_ATTR {
    const auto w = hn::LoadU(d, weight + i), g = hn::LoadU(d, gradient + i);
    auto m = hn::LoadU(d, mean + i), v = hn::LoadU(d, mean_square + i);
    m = hn::MulAdd(hn::Sub(g, m), Splat(d, 1 - beta_1), m);
    v = hn::MulAdd(hn::MulSub(g, g, v), Splat(d, 1 - beta_2), v);
    hn::StoreU(m, d, mean + i);
    hn::StoreU(v, d, mean_square + i);
    if (max_mean_square != nullptr) {
      const auto largest = hn::LoadU(d, max_mean_square + i);
      v = hn::IfThenElse(hn::Gt(largest, v), largest, v);
      hn::StoreU(v, d, max_mean_square + i);
    }
    const auto change =
        hn::Div(hn::Mul(m, Splat(d, size)), hn::Add(hn::Sqrt(v), Splat(d, epsilon)));
    hn::StoreU(hn::Sub(w, change), d, weight + i);
  });
}

template <class Step, class... Views>
void run_step(const Step& step, const Views&... state) {
  const Widened views[] = {Widened(step.weight), Widened(step.gradient), Widened(state)...};
  with_real_type(step.weight.dtype, [&]<class T>(T) {
    Arrays<T> arrays = {};
    for (std::size_t i = 0; i < std::size(views); ++i) arrays[i] = static_cast<T*>(views[i]->data);
    parallel_for(step.weight.shape.count(), 16384, [&](std::int64_t begin, std::int64_t end) {
      const FlushSubnormals flush;
      update(step, arrays, begin, end);
    });
  });
  views[0].store();
  for (std::size_t i = 2; i < std::size(views); ++i) views[i].store();
}

void run_sgd(const SgdStep& step) { run_step(step, step.velocity); }
void run_rmsprop(const RmspropStep& step) {
  run_step(step, step.mean_square, step.velocity, step.mean_gradient);
}
void run_adam(const AdamStep& step) {
  run_step(step, step.mean, step.mean_square, step.max_mean_square);
}

}  // namespace
}  // namespace cornu::internal::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace cornu::internal::cpu {

HWY_EXPORT(run_sgd);
void sgd_step(const SgdStep& step) { HWY_DYNAMIC_DISPATCH(run_sgd)(step); }

HWY_EXPORT(run_rmsprop);
void rmsprop_step(const RmspropStep& step) { HWY_DYNAMIC_DISPATCH(run_rmsprop)(step); }

HWY_EXPORT(run_adam);
void adam_step(const AdamStep& step) { HWY_DYNAMIC_DISPATCH(run_adam)(step); }

}  // namespace cornu::internal::cpu
#endif
