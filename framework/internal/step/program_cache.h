#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <vector>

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

/// The programs that one layer used last. Any thread may ask.
class ProgramCache {
 public:
  static constexpr std::size_t kMostPrograms = 8;

  std::shared_ptr<const Program> program_for(const Graph& traced, const Request& request);
  std::size_t size() const;

 private:
  struct Entry {
    Graph traced;
    Request request;
    std::shared_ptr<const Program> program;
  };

  mutable std::mutex mutex_;
  std::list<Entry> entries_;  ///< The last one used is first.
};

}  // namespace cornu::internal::step
