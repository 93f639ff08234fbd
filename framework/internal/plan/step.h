#pragma once

#include <optional>
#include <vector>

#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal {

/// One call of a kernel, with its arguments. A plan points the views at other memory, and runs it
/// again.
class PlanStep {
 public:
  PlanStep() = default;
  PlanStep(const PlanStep&) = delete;
  PlanStep& operator=(const PlanStep&) = delete;
  virtual ~PlanStep() = default;

  virtual void run() const = 0;
  /// Takes on `kind`, to apply to its one result. False if it cannot.
  virtual bool absorb(Unary /*kind*/) { return false; }

  void reads_from(View& view) {
    if (view.present()) reads.push_back(&view);
  }
  void writes_to(View& view) {
    if (view.present()) writes.push_back(&view);
  }

  /// Its own members. A step that writes nothing is there for its effect, such as a check.
  std::vector<View*> reads, writes;
  /// Set if all it does is to apply this to each element.
  std::optional<Unary> activation;
};

}  // namespace cornu::internal
