#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include <cornu/framework/internal/random_streams.h>
#include <cornu/models/model.h>

namespace cornu::internal {

/// Finds the random streams of a training run by watching its draws, so that a layer need not
/// declare its SeedGenerators. From one process to the next, a stream is known by the layer that
/// first drew from it and by its seed, or failing that by the order of the draws.
class DrawJournal final : public StreamWatcher {
 public:
  explicit DrawJournal(const Model& model);

  /// Where every stream stands, the global one too.
  Config save() const;
  /// A stream that has not been met yet is set when it is.
  void restore(const Config& saved);

  bool making(const std::shared_ptr<RandomStream>& stream) override;
  void drawing(const std::shared_ptr<RandomStream>& stream) override;

 private:
  struct Origin {
    /// A layer's place in the model, or one of the negative constants.
    std::int64_t user = 0;
    /// Whether the stream was made during the run.
    bool made = false;
    friend bool operator==(const Origin&, const Origin&) = default;
  };
  struct Met {
    Origin origin;
    std::weak_ptr<RandomStream> stream;
    std::uint64_t first_step = 0;
  };
  struct Position {
    Origin origin;
    std::uint64_t seed = 0;
    std::uint64_t step = 0;
  };

  std::int64_t current_user() const;
  bool meet(const std::shared_ptr<RandomStream>& stream, bool made);
  bool set_from_saved(RandomStream& stream, const Origin& origin, bool has_seed);

  const Model& model_;
  /// Where the global stream stood at the start. Where two runs agree on it, so do their seeds.
  Config start_;
  bool seeds_agree_ = true;
  std::vector<Met> met_;
  std::vector<Position> awaited_;
};

}  // namespace cornu::internal
