#pragma once

#include <optional>
#include <variant>
#include <vector>

#include <cornu/framework/internal/kernel_kinds.h>
#include <cornu/framework/internal/view.h>

namespace cornu::internal {

/// A function of each element, which a product can apply to its results while they are at hand.
using Epilogue = std::variant<Unary, ActivationKind>;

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
  virtual bool absorb(Epilogue /*kind*/) { return false; }

  void reads_from(View& view) {
    if (view.present()) reads.push_back(&view);
  }
  void writes_to(View& view) {
    if (view.present()) writes.push_back(&view);
  }

  /// Its own members. A step that writes nothing is there for its effect, such as a check.
  std::vector<View*> reads, writes;
  /// Set if all it does is to apply this to each element.
  std::optional<Epilogue> activation;
};

}  // namespace cornu::internal
