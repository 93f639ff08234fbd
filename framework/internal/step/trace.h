#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/step/builder.h>
#include <cornu/framework/internal/step/graph.h>

namespace cornu::internal {

/// What a trace found.
struct TracedStep {
  step::Graph graph;
  /// The tensors that its operands and matrices stand for.
  Tensors sources;
};

/// While it lives, it hears of every op on this thread. Those on its placeholders, and on what
/// comes of them, go into a graph. The others are the same at every step: they run as usual, on
/// the tape if there is one, and their results become the graph's operands. Traces nest.
class StepTrace {
 public:
  /// `dtype` is what the step computes in.
  StepTrace(std::int64_t batch, DType dtype);
  StepTrace(const StepTrace&) = delete;
  StepTrace& operator=(const StepTrace&) = delete;
  ~StepTrace();

  /// While it lives, no trace hears of this thread's work.
  class Pause {
   public:
    Pause();
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause();

   private:
    StepTrace* paused_;
  };

  static constexpr std::string_view kOverwrites = "overwrites a tensor";

  /// The innermost on this thread, or nullptr.
  static StepTrace* active();
  /// Tells the active trace that the step does what no program can, in words that follow "its
  /// step". Returns whether there is one. It then ignores the rest of the step.
  static bool refuse(std::string_view deed);
  /// Tells the active trace, if any, that `result` is `stop_gradient(x)`.
  static void note_stop_gradient(const Tensor& x, const Tensor& result);

  /// Placeholders of shape (batch, width).
  Tensor input(std::int64_t width) { return source(step::Code::input, width, 0); }
  Tensor state(std::int64_t width, int index) { return source(step::Code::state, width, index); }
  void add(const Op& op, const Tensors& inputs, const Tensors& outputs);
  /// Makes `result`, of shape (batch, width), a `write` or a `commit`.
  void sink(step::Code code, const Tensor& result, int index);

  /// The first deed that was refused.
  const std::optional<std::string>& refusal() const { return refusal_; }
  TracedStep take() { return {std::move(graph_), std::move(sources_)}; }

 private:
  using Value = step::Value;

  Tensor source(step::Code code, std::int64_t width, int index);
  void note_constant(const StepBuilder& lowered, const Tensors& inputs, const Tensors& outputs);
  void check_dtypes(const StepBuilder& lowered, const Tensors& inputs, DType dtype) const;
  Value lower(const StepBuilder& lowered, const Tensors& inputs, const Tensor& output);
  Value lower_fold(const StepBuilder& lowered, const Tensor& x);
  Value lower_concatenation(int axis, const Tensors& parts, const Shape& shape);
  Value lower_product(const Tensor& a, const Tensor& b, const Shape& shape);

  /// The share of each row in so many elements.
  int per_row(std::int64_t count) const;
  /// `x`, broadcast to `shape`.
  Value value_of(const Tensor& x, const Shape& shape);
  Value value_of(const Tensor& x) { return value_of(x, x.shape()); }
  Value view(Value whole, const Layout& layout);
  Value operand(const Tensor& x, const Shape& shape);
  std::int64_t add_source(const Tensor& x, const Shape& shape, const Shape& flat);

  struct Origin {
    std::uint64_t id;
    Shape shape, flat;
  };

  std::int64_t batch_;
  DType dtype_;
  StepTrace* enclosing_;
  step::Graph graph_;
  Tensors sources_;
  std::vector<Origin> origins_;  // Of the sources.
  // By tensor id. A placeholder's layout is within a storage that holds its value's rows in turn.
  std::unordered_map<std::uint64_t, Value> values_;
  std::unordered_map<std::uint64_t, double> constants_;
  std::optional<std::string> refusal_;
};

}  // namespace cornu::internal
