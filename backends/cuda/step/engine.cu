#include <cornu/backends/cuda/step/engine.h>

#include <cornu_launch.h>

#include <algorithm>
#include <climits>
#include <map>
#include <utility>

#include <cornu/backends/cuda/gemm.h>
#include <cornu/backends/cuda/recurrent/fused/graphs.h>
#include <cornu/backends/cuda/recurrent/sizes.h>
#include <cornu/backends/cuda/step/interpreter.h>
#include <cornu/backends/cuda/step/launches.h>

namespace cornu::internal::cuda {
namespace traced {
namespace {

using step::PassCall;

struct Tape final : SavedState {
  Buffer values;
  int width = 0;
};

/// One pass. The areas that have a row for each slot hold the steps one after another.
template <class T>
class Walk {
 public:
  Walk(Context& context, const PassCall& call, const Tape& tape, bool is_backward)
      : context_(context),
        call_(call),
        pass_(call.pass),
        graphs_(context.state<fused::LoopGraphs>()),
        slots_(context.buffer(call.batch * call.steps * pass_.slot_width * sizeof(T))),
        tables_(context.buffer(pass_.tables.size() * sizeof(int))) {
    if (tables_.size() > 0) context.upload(pass_.tables.data(), tables_.data(), tables_.size());
    frame_.mask = call.mask.as<bool>();
    frame_.tables = tables_.as<int>();
    frame_.steps = call.steps;
    frame_.descends = call.reverse != is_backward;
    area(Area::input) = sequence(call.input);
    area(Area::output) = sequence(call.output);
    area(Area::shared) = {call.shared.as<T>(), 0, 0};
    area(Area::row) = {call.rows.as<T>(), pass_.row_width, 0};
    area(Area::slot) = by_slot(slots_, pass_.slot_width);
    area(Area::tape) = by_slot(tape.values, tape.width);
    fill_workspace();
  }

  void run() {
    run_whole(pass_.before);
    run_loop();
    run_whole(pass_.after);
  }

 private:
  Grid<T>& area(Area name) { return frame_.areas[static_cast<int>(name)]; }
  static Grid<T> sequence(const View& view) {
    return view.present() ? Grid<T>{view.as<T>(), view.strides[0], view.strides[1]} : Grid<T>{};
  }
  Grid<T> by_slot(const Buffer& memory, int width) const {
    return {memory.as<T>(), width, call_.batch * width};
  }

  /// With all that the loop's launches point at. Its layout follows from the key of their graphs.
  void fill_workspace() {
    std::int64_t size = 0;
    const auto take = [&](std::int64_t elements) {
      constexpr std::int64_t kAligned = 64;
      return std::exchange(size, size + (elements + kAligned - 1) / kAligned * kAligned);
    };
    take(sizeof(Frame<T>) / sizeof(T) + 1);
    std::map<int, std::int64_t> offsets;
    int deepest = 0, widest = 0;
    for (const Instruction& work : pass_.loop.instructions) {
      if (work.code != Code::product) continue;
      deepest = std::max(deepest, work.count);
      widest = std::max(widest, work.width);
      if (!offsets.contains(work.index)) offsets[work.index] = take(matrix_size(work.index));
    }
    const std::int64_t input = take(call_.batch * deepest), output = take(call_.batch * widest);

    T* const memory = static_cast<T*>(graphs_.workspace(context_, size * sizeof(T)));
    device_frame_ = reinterpret_cast<Frame<T>*>(memory);
    area(kProductInput) = {memory + input, deepest, 0};
    area(kProductOutput) = {memory + output, widest, 0};
    for (const auto& [index, offset] : offsets) {
      loop_matrices_[index] = memory + offset;
      context_.copy_bytes(call_.matrices[index].data, memory + offset,
                          matrix_size(index) * sizeof(T));
    }
  }
  std::int64_t matrix_size(int index) const { return call_.matrices[index].shape.count(); }

  void publish_frame() { for_each(context_.stream(), 1, SetFrame<T>{device_frame_, frame_}); }

  void run_whole(const step::Stage& stage) {
    if (stage.instructions.empty()) return;
    const std::int64_t slots = call_.batch * call_.steps;
    const Buffer scratch = context_.buffer(slots * stage.local_width * sizeof(T));
    area(Area::local) = by_slot(scratch, stage.local_width);
    publish_frame();
    for (const Launch& launch : launches_for(stage, false)) {
      const Instruction& first = launch.front();
      if (first.code == Code::outer) {
        add_outer(first, slots);
      } else if (first.code == Code::product) {
        multiply(first, call_.matrices[first.index].data, slots);
      } else {
        interpret(launch, first.out.area == Area::row ? Reach::all_in_turn : Reach::all_at_once, 0);
      }
    }
  }

  void run_loop() {
    const Buffer scratch = context_.buffer(call_.batch * pass_.loop.local_width * sizeof(T));
    area(Area::local) = {scratch.as<T>(), pass_.loop.local_width, 0};
    publish_frame();
    const std::vector<Launch> launches = launches_for(pass_.loop, true);
    // The built-in loops' keys begin with a number that is not negative.
    const fused::LoopGraphs::Key key = {-static_cast<std::int64_t>(pass_.id), sizeof(T),
                                        call_.batch, context_.tf32_allowed()};
    graphs_.run(context_, key, call_.steps, [&](int count) {
      for (int ahead = 0; ahead < count; ++ahead) {
        for (const Launch& launch : launches) {
          const Instruction& first = launch.front();
          first.code == Code::product ? multiply(first, loop_matrices_[first.index], call_.batch)
                                      : interpret(launch, Reach::one_step, ahead);
        }
      }
      for_each(context_.stream(), 1, AdvanceFrame<T>{device_frame_, count});
    });
  }

  void interpret(const Launch& launch, Reach reach, int ahead) {
    Interpreter<T> kernel{device_frame_, call_.batch, reach, ahead};
    for (const Instruction& work : launch) {
      kernel.instructions[kernel.count++] = work;
      kernel.width = std::max(kernel.width, work.width);
    }
    const std::int64_t steps = reach == Reach::all_at_once ? call_.steps : 1;
    for_each(context_.stream(), steps * call_.batch * kernel.width, kernel);
  }

  GemmInput operand(step::Place place, bool transposed = false) {
    return {frame_.at(place, 0, 0), area(place.area).row_stride, transposed};
  }

  void multiply(const Instruction& work, const void* matrix, std::int64_t rows) {
    const bool transposed = work.kind != 0;
    gemm(context_, {.dtype = dtype_of<T>(),
                    .m = rows,
                    .n = work.width,
                    .k = work.count,
                    .a = operand(work.in[0]),
                    .b = {matrix, transposed ? work.count : work.width, transposed},
                    .out = {frame_.at(work.out, 0, 0), area(work.out.area).row_stride},
                    .accumulate = work.in[1].area != Area::none});
  }

  void add_outer(const Instruction& work, std::int64_t slots) {
    gemm(context_, {.dtype = dtype_of<T>(),
                    .m = work.count,
                    .n = work.width,
                    .k = slots,
                    .a = operand(work.in[0], true),
                    .b = operand(work.in[1]),
                    .out = {call_.matrix_gradients[work.index].data, work.width},
                    .accumulate = true});
  }

  Context& context_;
  const PassCall& call_;
  const step::Pass& pass_;
  fused::LoopGraphs& graphs_;
  Buffer slots_, tables_;
  Frame<T> frame_ = {};
  Frame<T>* device_frame_ = nullptr;
  std::map<int, const void*> loop_matrices_;
};

class Engine final : public StepEngine {
 public:
  explicit Engine(Context& context) : context_(context) {}

  // Launches are what a step costs here, so as few as can be stay in the loop.
  step::Tuning tuning() const override {
    return {.join_below = INT_MAX, .hoists_everything = true};
  }

  std::unique_ptr<SavedState> forward(const PassCall& call) override {
    const auto lock = context_.enter();
    auto tape = std::make_unique<Tape>();
    tape->width = call.pass.tape_width;
    tape->values =
        context_.buffer(call.batch * call.steps * tape->width * size_of(call.rows.dtype));
    walk(call, *tape, false);
    return tape;
  }
  void backward(const PassCall& call, const SavedState& tape) override {
    const auto lock = context_.enter();
    walk(call, static_cast<const Tape&>(tape), true);
  }

 private:
  void walk(const PassCall& call, const Tape& tape, bool is_backward) {
    with_real(call.rows.dtype,
              [&](auto real) { Walk<decltype(real)>(context_, call, tape, is_backward).run(); });
  }

  Context& context_;
};

}  // namespace
}  // namespace traced

std::unique_ptr<StepEngine> make_step_engine(Context& context) {
  return std::make_unique<traced::Engine>(context);
}

}  // namespace cornu::internal::cuda
