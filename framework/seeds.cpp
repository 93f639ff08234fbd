#include <atomic>
#include <random>
#include <utility>

#include <cornu/framework/internal/distributed/job.h>
#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/keyed_draws.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/random_streams.h>
#include <cornu/framework/random.h>

namespace cornu {

struct SeedGenerator::State : internal::RandomStream {};

namespace {

thread_local bool streams_frozen = false;
thread_local internal::StreamWatcher* watcher = nullptr;
thread_local internal::KeyedDraws* keyed = nullptr;
std::atomic<bool> global_seed_chosen = false;

/// SplitMix64's mixer, so that seeds made from neighbouring numbers have nothing in common.
std::uint64_t scrambled(std::uint64_t x) {
  x += 0x9e3779b97f4a7c15;
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

}  // namespace

internal::RandomStream& internal::global_random_stream() {
  static RandomStream stream = [] {
    std::random_device entropy;
    return RandomStream{std::uint64_t{entropy()} << 32 | entropy()};
  }();
  return stream;
}

internal::StreamWatcher::StreamWatcher() : outer_(std::exchange(watcher, this)) {}

internal::StreamWatcher::~StreamWatcher() { watcher = outer_; }

internal::KeyedDraws::KeyedDraws(std::initializer_list<std::uint64_t> key)
    : outer_(std::exchange(keyed, this)) {
  for (const std::uint64_t part : key) seed_ = scrambled(seed_ ^ part);
}

internal::KeyedDraws::~KeyedDraws() { keyed = outer_; }

struct internal::SeedAccess {
  static RandomKey next(const Seed& seed) {
    if (seed.fixed_) return {static_cast<std::uint64_t>(*seed.fixed_), 0};
    abandon_plan("draws random numbers");
    if (keyed != nullptr && !(seed.generator_ && seed.generator_->state_->chosen)) {
      return {keyed->seed_, streams_frozen ? keyed->step_ : keyed->step_++};
    }
    if (seed.generator_ && watcher != nullptr) watcher->drawing(seed.generator_->state_);
    if (seed.generator_ && active_shard() != nullptr)
      active_shard()->job->align(seed.generator_->state_);
    RandomStream& state = seed.generator_ ? *seed.generator_->state_ : global_random_stream();
    return {state.seed, state.step.fetch_add(streams_frozen ? 0 : 1)};
  }
  static bool is_chosen(const Seed& seed) {
    return global_seed_chosen || seed.fixed_ ||
           (seed.generator_ && seed.generator_->state_->chosen);
  }
};

SeedGenerator::SeedGenerator(std::optional<std::int64_t> seed) : state_(std::make_shared<State>()) {
  if (seed) {
    state_->seed = *seed;
    state_->chosen = true;
  }
  const bool is_set = watcher != nullptr && watcher->making(state_);
  if (seed || is_set) return;
  const internal::RandomKey key = internal::next_key({});
  state_->seed = scrambled(key.seed ^ scrambled(key.step));
}

void set_random_seed(std::uint64_t seed) {
  internal::global_random_stream().seed = scrambled(seed);
  internal::global_random_stream().step = 0;
  global_seed_chosen = true;
}

internal::RandomKey internal::next_key(const Seed& seed) { return SeedAccess::next(seed); }

bool internal::is_chosen(const Seed& seed) { return SeedAccess::is_chosen(seed); }

internal::RandomStreamScope::RandomStreamScope(bool frozen)
    : previous_(std::exchange(streams_frozen, frozen)) {}

internal::RandomStreamScope::~RandomStreamScope() { streams_frozen = previous_; }

}  // namespace cornu
