#include <cornu/framework/internal/scratch.h>

#include <algorithm>

#include <cornu/framework/internal/backend.h>

namespace cornu::internal {

namespace {
// Sizes that depended on the data would otherwise pile up.
constexpr std::size_t kMostBlocks = 256;
}  // namespace

Scratch::~Scratch() {
  for (const auto& [data, bytes] : free_) backend_.release(data, bytes);
}

void* Scratch::allocate(std::size_t bytes) {
  const auto fits = [&](const Block& block) { return block.bytes == bytes; };
  const auto found = std::find_if(free_.rbegin(), free_.rend(), fits);
  if (found == free_.rend()) {
    // Room for it to come back, since `release` cannot fail.
    most_blocks_ = std::min(most_blocks_ + 1, kMostBlocks);
    free_.reserve(most_blocks_);
    return backend_.allocate(bytes);
  }
  void* const data = found->data;
  *found = free_.back();
  free_.pop_back();
  return data;
}

void Scratch::release(void* data, std::size_t bytes) noexcept {
  if (free_.size() == most_blocks_) return backend_.release(data, bytes);
  free_.push_back({data, bytes});
}

void Scratch::prepare_team(int threads) {
  while (static_cast<int>(team_.size()) + 1 < threads) {
    team_.push_back(std::make_unique<Scratch>(backend_));
  }
}

std::size_t Scratch::bytes() const {
  std::size_t total = 0;
  for (const Block& block : free_) total += block.bytes;
  for (const auto& member : team_) total += member->bytes();
  return total;
}

}  // namespace cornu::internal
