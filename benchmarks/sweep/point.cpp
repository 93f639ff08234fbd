#include "point.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include <cornu/cornu.h>

namespace cornu::sweep {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

template <class Recurrent>
Sequential model_of(const Point& point) {
  // A large orthogonal matrix takes longer to make than to time.
  return {Input({point.steps, point.features()}),
          Recurrent(point.units,
                    {.recurrent_initializer = "glorot_uniform", .return_sequences = true})};
}

/// The model of a point on one path. Each path has its own, as each keeps packed weights.
class Contestant {
 public:
  Contestant(const Point& point, Path path)
      : trains_(point.trains()),
        model_(point.cell == "lstm"  ? model_of<LSTM>(point)
               : point.cell == "gru" ? model_of<GRU>(point)
                                     : model_of<SimpleRNN>(point)),
        weights_(model_.trainable_weights()) {
    model_.set_path(path);
  }

  double time(const Tensor& x, const Tensor& incoming) const {
    const Clock::time_point start = Clock::now();
    if (!trains_) {
      model_(x);
      return seconds_since(start);
    }
    const Tensors gradients =
        grad([&] { return model_(x, {.training = true}); }, weights_, incoming);
    const double seconds = seconds_since(start);
    // As in training, the next call finds new weights and must pack them again.
    optimizer_.apply(gradients, weights_);
    return seconds;
  }

  /// The least time of the calls in `seconds`, one at least. Short calls need a run of them, as the
  /// first finds its threads asleep and its weights out of cache.
  double take_turn(const Tensor& x, const Tensor& incoming, double seconds) const {
    const Clock::time_point start = Clock::now();
    double least = time(x, incoming);
    while (seconds_since(start) < seconds) least = std::min(least, time(x, incoming));
    return least;
  }

  std::string path() const { return to_string(model_.explain().rows.at(0).path); }

 private:
  bool trains_;
  Sequential model_;
  std::vector<Weight> weights_;
  SGD optimizer_{{.learning_rate = 1e-9}};
};

/// Nothing if this build's oneDNN cannot run the point.
std::optional<Contestant> warm_onednn(const Point& point, const Tensor& x, const Tensor& incoming) {
  try {
    Contestant onednn(point, Path::onednn);
    onednn.time(x, incoming);
    return onednn;
  } catch (const ValueError&) {
    return std::nullopt;
  }
}

/// The timing that is nearest to `timing` along `axis` on one side, or null.
const Timing* neighbour(const std::vector<Timing>& timings, const Timing& timing,
                        std::int64_t Point::*axis, int side) {
  const Timing* nearest = nullptr;
  for (const Timing& other : timings) {
    if (side * (other.point.*axis - timing.point.*axis) <= 0) continue;
    Point moved = other.point;
    moved.*axis = timing.point.*axis;
    if (moved != timing.point) continue;
    if (nearest == nullptr || side * (other.point.*axis - nearest->point.*axis) < 0) {
      nearest = &other;
    }
  }
  return nearest;
}

}  // namespace

std::int64_t Point::features() const { return std::min<std::int64_t>(units, 128); }

double Point::flops() const {
  const int gates = cell == "lstm" ? 4 : (cell == "gru" ? 3 : 1);
  // The state starts at zero, which spares one recurrent product in either mode.
  const std::int64_t depth = trains() ? 2 * steps * features() + (3 * steps - 1) * units
                                      : steps * features() + (steps - 1) * units;
  return 2.0 * static_cast<double>(batch * gates * units) * static_cast<double>(depth);
}

Timing measure(const Point& point, double seconds, int rounds) {
  set_num_threads(static_cast<int>(point.threads));
  const Tensor x = random::uniform({point.batch, point.steps, point.features()});
  const Tensor incoming =
      point.trains() ? random::uniform({point.batch, point.steps, point.units}) : Tensor();
  const Contestant automatic(point, Path::automatic);
  const std::optional<Contestant> onednn = warm_onednn(point, x, incoming);
  automatic.time(x, incoming);

  Timing timing{point, automatic.path(), std::numeric_limits<double>::infinity()};
  const double turn = seconds / (2 * rounds);
  for (int round = 0; round < rounds; ++round) {
    timing.seconds = std::min(timing.seconds, automatic.take_turn(x, incoming, turn));
    if (!onednn) continue;
    const double time = onednn->take_turn(x, incoming, turn);
    timing.onednn_seconds = std::min(timing.onednn_seconds.value_or(time), time);
  }
  return timing;
}

std::vector<Cliff> find_cliffs(const std::vector<Timing>& timings) {
  constexpr double kCliff = 0.6;
  constexpr std::pair<const char*, std::int64_t Point::*> kAxes[] = {{"threads", &Point::threads},
                                                                     {"units", &Point::units},
                                                                     {"batch", &Point::batch},
                                                                     {"steps", &Point::steps}};
  std::vector<Cliff> cliffs;
  for (std::size_t index = 0; index < timings.size(); ++index) {
    for (const auto& [name, axis] : kAxes) {
      // The smallest point may well be the slowest, as fixed costs weigh most there.
      const Timing* const smaller = neighbour(timings, timings[index], axis, -1);
      if (smaller == nullptr) continue;
      const Timing* const larger = neighbour(timings, timings[index], axis, 1);
      const double around =
          larger == nullptr ? smaller->gflops() : std::min(smaller->gflops(), larger->gflops());
      const double share = timings[index].gflops() / around;
      if (share < kCliff) cliffs.push_back({index, name, share});
    }
  }
  return cliffs;
}

}  // namespace cornu::sweep
