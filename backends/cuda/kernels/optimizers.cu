#include <cornu_launch.h>

#include <cmath>

#include <cornu/backends/cuda/kernels/elements.h>
#include <cornu/backends/cuda/primitives.h>

namespace cornu::internal::cuda {
namespace {

/// state = decay * state + term. Returns it as it was before rounding to the state's dtype.
template <class T>
CORNU_PORTABLE T decay_and_add(Elements state, std::int64_t i, T decay, T term) {
  const T value = decay * state.load<T>(i) + term;
  state.store(i, value);
  return value;
}

/// Moves `state` by `share` of the way to `target`, and returns it likewise.
template <class T>
CORNU_PORTABLE T approach(Elements state, std::int64_t i, T target, T share) {
  const T before = state.load<T>(i), value = before + (target - before) * share;
  state.store(i, value);
  return value;
}

template <class T>
struct Sgd {
  explicit Sgd(const SgdStep& step)
      : weight(step.weight),
        gradient(step.gradient),
        velocity(step.velocity),
        rate(step.learning_rate),
        momentum(step.momentum),
        nesterov(step.nesterov) {}

  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const T w = weight.load<T>(i);
    T change = -rate * gradient.load<T>(i);
    if (velocity.present()) {
      const T m = decay_and_add(velocity, i, momentum, change);
      change = nesterov ? momentum * m + change : m;
    }
    weight.store(i, w + change);
  }

  Elements weight, gradient, velocity;
  T rate, momentum;
  bool nesterov;
};

template <class T>
struct Rmsprop {
  explicit Rmsprop(const RmspropStep& step)
      : weight(step.weight),
        gradient(step.gradient),
        mean_square(step.mean_square),
        velocity(step.velocity),
        mean_gradient(step.mean_gradient),
        rate(step.learning_rate),
        rho(step.rho),
        share(1 - step.rho),
        momentum(step.momentum),
        epsilon(step.epsilon) {}

  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const T w = weight.load<T>(i), g = gradient.load<T>(i);
    T v = decay_and_add(mean_square, i, rho, share * g * g);
    if (mean_gradient.present()) {
      const T a = decay_and_add(mean_gradient, i, rho, share * g);
      v -= a * a;
    }
    const T change = rate * g / std::sqrt(v + epsilon);
    weight.store(i,
                 w - (velocity.present() ? decay_and_add(velocity, i, momentum, change) : change));
  }

  Elements weight, gradient, mean_square, velocity, mean_gradient;
  T rate, rho, share, momentum, epsilon;
};

template <class T>
struct Adam {
  explicit Adam(const AdamStep& step)
      : weight(step.weight),
        gradient(step.gradient),
        mean(step.mean),
        mean_square(step.mean_square),
        max_mean_square(step.max_mean_square),
        size(step.step_size),
        share_1(1 - step.beta_1),
        share_2(1 - step.beta_2),
        epsilon(step.epsilon) {}

  CORNU_PORTABLE void operator()(std::int64_t i) const {
    const T w = weight.load<T>(i), g = gradient.load<T>(i);
    const T m = approach(mean, i, g, share_1);
    T v = approach(mean_square, i, g * g, share_2);
    if (max_mean_square.present()) {
      const T largest = max_mean_square.load<T>(i);
      v = largest > v ? largest : v;
      max_mean_square.store(i, v);
    }
    weight.store(i, w - size * m / (std::sqrt(v) + epsilon));
  }

  Elements weight, gradient, mean, mean_square, max_mean_square;
  T size, share_1, share_2, epsilon;
};

template <template <class> class Update, class Step>
void update(Context& context, const Step& step) {
  with_real_type(step.weight.dtype, [&]<class T>(T) {
    for_each(context.stream(), step.weight.shape.count(), Update<T>(step));
  });
}

}  // namespace

void sgd_step(Context& context, const SgdStep& step) { update<Sgd>(context, step); }
void rmsprop_step(Context& context, const RmspropStep& step) { update<Rmsprop>(context, step); }
void adam_step(Context& context, const AdamStep& step) { update<Adam>(context, step); }

}  // namespace cornu::internal::cuda
