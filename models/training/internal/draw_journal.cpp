#include <cornu/models/training/internal/draw_journal.h>

#include <algorithm>

#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_call.h>
#include <cornu/models/training/internal/feed.h>

namespace cornu::internal {

namespace {

constexpr std::int64_t kDataset = -1, kNoLayer = -2;

Config position_of(const RandomStream& stream) {
  return Config::map({{"seed", stream.seed.load()}, {"step", stream.step.load()}});
}

std::uint64_t bits_at(const Config& config, std::string_view key) {
  return static_cast<std::uint64_t>(config.at(key).as_integer());
}

}  // namespace

DrawJournal::DrawJournal(const Model& model)
    : model_(model), start_(position_of(global_random_stream())) {}

std::int64_t DrawJournal::current_user() const {
  if (Feed::is_reading()) return kDataset;
  const Layer* running = LayerCall::running_layer();
  std::int64_t user = kNoLayer, place = 0;
  if (running == nullptr) return user;
  for_each_layer(model_, [&](const Layer& layer) {
    if (layer.is(*running)) user = place;
    ++place;
  });
  return user;
}

bool DrawJournal::set_from_saved(RandomStream& stream, const Origin& origin, bool has_seed) {
  const auto find = [&](bool by_seed) {
    return std::find_if(awaited_.begin(), awaited_.end(), [&](const Position& position) {
      return position.origin == origin && (!by_seed || position.seed == stream.seed);
    });
  };
  auto found = find(has_seed);
  if (found == awaited_.end() && !seeds_agree_ && !stream.chosen) found = find(false);
  if (found == awaited_.end()) return false;
  stream.seed = found->seed;
  stream.step = found->step;
  awaited_.erase(found);
  return true;
}

bool DrawJournal::meet(const std::shared_ptr<RandomStream>& stream, bool made) {
  std::erase_if(met_, [](const Met& met) { return met.stream.expired(); });
  met_.push_back({{current_user(), made}, stream, stream->step});
  return set_from_saved(*stream, met_.back().origin, !made || stream->chosen);
}

bool DrawJournal::making(const std::shared_ptr<RandomStream>& stream) { return meet(stream, true); }

void DrawJournal::drawing(const std::shared_ptr<RandomStream>& stream) {
  const auto is_it = [&](const Met& met) { return met.stream.lock() == stream; };
  if (std::none_of(met_.begin(), met_.end(), is_it)) meet(stream, false);
}

Config DrawJournal::save() const {
  Config streams = Config::list();
  const auto add = [&](const Position& position) {
    // What a Dataset makes for a pass, it makes again when the pass is taken up.
    if (position.origin == Origin{kDataset, true}) return;
    streams.push_back(Config::map({{"user", position.origin.user},
                                   {"made", position.origin.made},
                                   {"seed", position.seed},
                                   {"step", position.step}}));
  };
  for (const Met& met : met_) {
    if (const auto stream = met.stream.lock()) add({met.origin, stream->seed, stream->step});
  }
  std::for_each(awaited_.begin(), awaited_.end(), add);
  return Config::map(
      {{"start", start_}, {"global", position_of(global_random_stream())}, {"streams", streams}});
}

void DrawJournal::restore(const Config& saved) {
  awaited_.clear();
  for (const Config& entry : saved.at("streams").as_list()) {
    awaited_.push_back({{entry.at("user").as_integer(), entry.at("made").as_bool()},
                        bits_at(entry, "seed"),
                        bits_at(entry, "step")});
  }
  seeds_agree_ = saved.at("start") == start_;
  // If not, the backups to come will hold the seeds of two runs, and agree with neither.
  if (!seeds_agree_) start_ = Config();
  for (const Met& met : met_) {
    const auto stream = met.stream.lock();
    if (!stream) continue;
    if (set_from_saved(*stream, met.origin, !met.origin.made || stream->chosen)) continue;
    // It was met in making ready, and the first run had not drawn from it.
    if (met.origin != Origin{kDataset, true}) stream->step = met.first_step;
  }
  global_random_stream().seed = bits_at(saved.at("global"), "seed");
  global_random_stream().step = bits_at(saved.at("global"), "step");
}

}  // namespace cornu::internal
