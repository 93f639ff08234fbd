#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include <cornu/framework/internal/published.h>
#include <cornu/framework/internal/step/engine.h>
#include <cornu/framework/internal/step/graph.h>

namespace cornu::internal::step {

/// All that a program depends on, besides the graph.
struct Request {
  Tuning tuning = {};
  bool differentiates = false;
  bool wants_input = false;
  /// For each tensor that the trace met, whether its gradient is wanted.
  std::vector<bool> wants_source = {};

  friend bool operator==(const Request&, const Request&) = default;
};

/// Optimises a traced step, differentiates it, and plans both passes.
Program compile(const Graph& traced, const Request& request);

/// The programs that one layer used last. Any thread may ask, and finding one takes no lock.
class ProgramCache {
 public:
  static constexpr std::size_t kMostPrograms = 8;

  std::shared_ptr<const Program> program_for(const Graph& traced, const Request& request);
  std::size_t size() const;

 private:
  struct Entry {
    Graph traced;
    Request request;
    Program program;
    std::atomic<std::uint64_t> last_used = 0;
  };
  using Entries = std::vector<std::shared_ptr<Entry>>;

  Published<Entries> entries_;
  std::atomic<std::uint64_t> clock_ = 0;
};

}  // namespace cornu::internal::step
