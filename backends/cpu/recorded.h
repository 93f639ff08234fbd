#pragma once

// How the CPU backend calls a kernel, so that a plan can call it again.

#include <memory>
#include <optional>
#include <tuple>
#include <type_traits>

#include <cornu/framework/internal/normalizations.h>
#include <cornu/framework/internal/plan/recording.h>
#include <cornu/framework/internal/recurrent_call.h>
#include <cornu/framework/internal/step/engine.h>

namespace cornu::internal::cpu {

/// Marks a view that a kernel writes to.
struct Written : View {
  explicit Written(const View& view) : View(view) {}
};
/// The same for both views.
struct WrittenStatistics : NormalizationStatistics {
  explicit WrittenStatistics(const NormalizationStatistics& both) : NormalizationStatistics(both) {}
};

/// Tells a step what each of its arguments is.
class ArgumentStep : public PlanStep {
 public:
  bool absorb(Epilogue kind) override {
    if (epilogue_ == nullptr || epilogue_->has_value()) return false;
    *epilogue_ = kind;
    return true;
  }

 protected:
  template <class T>
  void enlist(T& /*option*/) {}
  void enlist(View& view) { reads_from(view); }
  void enlist(Written& view) { writes_to(view); }
  void enlist(Unary& kind) { activation = kind; }
  void enlist(Epilogue& kind) { activation = kind; }
  void enlist(std::optional<Epilogue>& epilogue) { epilogue_ = &epilogue; }
  void enlist(NormalizationCall& call) {
    for (View* view : {&call.x, &call.gamma, &call.beta}) reads_from(*view);
  }
  void enlist(WrittenStatistics& statistics) {
    for (View* view : {&statistics.mean, &statistics.inverse_deviation}) writes_to(*view);
  }
  void enlist(RecurrentCall& call) {
    for (View* view : {&call.input, &call.mask}) reads_from(*view);
    for (RecurrentDirection& d : call.directions) {
      for (View* view : {&d.kernel, &d.recurrent_kernel, &d.bias, &d.initial_h, &d.initial_c,
                         &d.input_dropout, &d.recurrent_dropout}) {
        reads_from(*view);
      }
      for (View* view : {&d.output, &d.final_h, &d.final_c}) writes_to(*view);
    }
  }
  void enlist(step::PassCall& call) {
    for (View* view : {&call.mask, &call.input, &call.shared}) reads_from(*view);
    for (View& matrix : call.matrices) reads_from(matrix);
    for (View* view : {&call.output, &call.rows}) writes_to(*view);
  }

 private:
  std::optional<Epilogue>* epilogue_ = nullptr;
};

template <class Kernel, class... Arguments>
class KernelStep final : public ArgumentStep {
 public:
  explicit KernelStep(Kernel kernel, const Arguments&... arguments)
      : kernel_(kernel), arguments_(arguments...) {
    std::apply([this](Arguments&... each) { (enlist(each), ...); }, arguments_);
  }
  void run() const override { std::apply(kernel_, arguments_); }

 private:
  Kernel kernel_;
  std::tuple<Arguments...> arguments_;
};

template <class Kernel, class... Arguments>
void record_call(Kernel kernel, const Arguments&... arguments) {
  if (!is_recording_plan()) return;
  thread_context().recording->keep(
      std::make_unique<KernelStep<Kernel, Arguments...>>(kernel, arguments...));
}

/// Calls `kernel`, and adds the call to the plan that is being recorded, unless it is declined.
template <class Kernel, class... Arguments>
auto recorded(Kernel kernel, const Arguments&... arguments) {
  using Result = decltype(kernel(arguments...));
  if constexpr (std::is_void_v<Result>) {
    kernel(arguments...);
    record_call(kernel, arguments...);
  } else {
    Result result = kernel(arguments...);
    if constexpr (std::is_same_v<Result, bool>) {
      if (!result) return false;
    }
    record_call(kernel, arguments...);
    return result;
  }
}

}  // namespace cornu::internal::cpu
