#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cornu/framework/internal/plan/transcript.h>
#include <cornu/framework/internal/scratch.h>

namespace cornu::internal {

enum class PlanUse : std::uint8_t {
  /// Nobody asked for it, so it must be impossible to tell: it has the kernels of an ordinary call,
  /// takes no user's code on trust, and holds little memory.
  implicit,
  /// The program asked for calls that allocate nothing.
  requested,
};

/// The CPU kernel calls of one inference, with their memory laid out. Once it has run, running it
/// again allocates nothing and takes no lock. For one thread at a time.
class Plan {
 public:
  Plan(Transcript transcript, PlanUse use);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  ~Plan() = default;

  /// What the call did that no plan can, in words that follow its subject. If it is not empty,
  /// nothing below may be used.
  const std::string& refusal() const { return refusal_; }
  /// False once a weight or a layer has changed.
  bool is_current() const;

  std::size_t output_count() const { return outputs_.size(); }
  const Spec& output_spec(std::size_t index) const { return outputs_[index].spec; }
  std::size_t step_count() const { return calls_.size(); }

  // Before each run, every input and output must be set: to memory that is laid out as recorded,
  // or to a view of as many elements, which is converted on the way if need be.
  void set_input(std::size_t index, const void* data);
  void set_input(std::size_t index, const View& view);
  void set_output(std::size_t index, void* data);
  /// With `last`, it is written only once all inputs have been read.
  void set_output(std::size_t index, const View& view, bool last);
  /// Makes room now for any such conversion of the first so many.
  void reserve_conversions(std::size_t inputs, std::size_t outputs);

  void run() { run_steps(true); }
  /// The same with no checks or counts, for values that the recording has seen. It leaves the
  /// states of stateful layers as they were.
  void rehearse();

 private:
  struct Port {
    Spec spec;
    std::vector<Transcript::Use> uses = {};
    std::unique_ptr<Storage> staging = {};
    std::optional<View> destination = {};

    void point_at(void* data);
    /// The staging memory, under the shape of `like`.
    View staged(const Shape& like);
  };

  void bind(Transcript& transcript, const ArenaLayout& layout);
  ThreadContext context();
  void run_steps(bool with_effects);

  PlanUse use_;
  std::string refusal_;
  std::vector<Transcript::Watch> watches_;
  std::vector<std::shared_ptr<Storage>> constants_, states_;
  std::deque<PackedCache> fronts_;
  std::unique_ptr<Storage> arena_;
  Scratch scratch_;
  std::vector<Port> inputs_, outputs_;
  std::vector<Transcript::Call> calls_;
};

struct RecordedCall {
  /// With nothing attached to them.
  Tensors outputs;
  std::unique_ptr<Plan> plan;
};

/// Calls `body` on copies of `inputs`, which are numbers on the host, and makes a plan of it.
RecordedCall record_plan(const Tensors& inputs, PlanUse use,
                         const std::function<Tensors(const Tensors&)>& body);

}  // namespace cornu::internal
