#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <cornu/framework/device.h>

namespace cornu::internal {

/// Blocks of a backend's pool that a plan keeps for its kernels. Once they have run, they find
/// here all that they ask for, as long as they ask for the same sizes. For one thread at a time.
class Scratch {
 public:
  explicit Scratch(Backend& backend) : backend_(backend) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// As `Backend::allocate` and `release`. A block from one may go back to the other.
  void* allocate(std::size_t bytes);
  void release(void* data, std::size_t bytes) noexcept;

  /// Makes sure that each of a team of `threads` has a Scratch.
  void prepare_team(int threads);
  /// That of one of the team. Thread 0 is the caller.
  Scratch& of_thread(int thread) { return thread == 0 ? *this : *team_[thread - 1]; }

  /// How much it holds, with its team.
  std::size_t bytes() const;

 private:
  struct Block {
    void* data;
    std::size_t bytes;
  };

  Backend& backend_;
  /// Its capacity is the number of blocks that were ever needed at once, or of different sizes.
  std::vector<Block> free_;
  std::size_t most_blocks_ = 0;
  std::vector<std::unique_ptr<Scratch>> team_;
};

}  // namespace cornu::internal
