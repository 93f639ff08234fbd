#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <cornu/framework/internal/plan/plan.h>

namespace cornu::internal {

/// The plans for the shapes that one caller has seen lately, and the rule for when to record one.
/// For one thread at a time.
class PlanShelf {
 public:
  struct Entry {
    std::vector<Spec> inputs;
    PlanUse use;
    int threads;
    std::uint64_t variant;
    std::unique_ptr<Plan> plan = {};
    std::vector<std::string> output_names = {};
    std::uint64_t last_used = 0;
    bool was_replayed = false;
    bool was_refused = false;
  };
  enum class Advice : std::uint8_t { call, record, replay };
  struct Finding {
    Entry& entry;  ///< Valid until the next `find`.
    Advice advice;
  };

  /// `variant` is whatever else decides the plan. Finding one to replay allocates nothing.
  Finding find(std::span<const View> inputs, PlanUse use, std::uint64_t variant = 0);

 private:
  std::vector<Entry> entries_;
  std::uint64_t clock_ = 0;
};

/// Whether a plan may stand in for a call on this thread now, and whether one may be recorded.
bool may_replay();
bool may_record();

}  // namespace cornu::internal
