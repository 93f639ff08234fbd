#pragma once

#include <cstdint>

#include <cornu/backends/cuda/kernels/operations.h>
#include <cornu/framework/internal/step/instruction.h>

namespace cornu::internal::cuda::traced {

using step::Area;
using step::Code;
using step::Fold;
using step::Instruction;

// A graph fixes its addresses, so a product in the loop reads and writes these two more areas.
inline constexpr auto kProductInput = static_cast<Area>(step::kAreaCount);
inline constexpr auto kProductOutput = static_cast<Area>(step::kAreaCount + 1);

template <class T>
struct Grid {
  T* data;
  std::int64_t row_stride, step_stride;
};

/// All that differs between two calls of one pass. It lies in device memory.
template <class T>
struct Frame {
  Grid<T> areas[step::kAreaCount + 2];
  const bool* mask;
  const int* tables;
  std::int64_t steps, steps_done;
  bool descends;

  CORNU_PORTABLE T* at(step::Place place, std::int64_t row, std::int64_t t) const {
    const Grid<T>& area = areas[static_cast<int>(place.area)];
    return area.data + row * area.row_stride + t * area.step_stride + place.column;
  }
};

template <class T>
struct SetFrame {
  CORNU_PORTABLE void operator()(std::int64_t /*index*/) const { *target = frame; }

  Frame<T>* target;
  Frame<T> frame;
};

template <class T>
struct AdvanceFrame {
  CORNU_PORTABLE void operator()(std::int64_t /*index*/) const { frame->steps_done += count; }

  Frame<T>* frame;
  int count;
};

/// Which steps one launch takes.
enum class Reach : std::uint8_t { one_step, all_at_once, all_in_turn };

/// A thread runs all the instructions for one column of one slot, so none of them may read what
/// another writes in another column. A masked slot gets zeros, which keeps it out of every product,
/// and leaves the row area as it is.
template <class T>
struct Interpreter {
  static constexpr int kMostInstructions = 48;

  CORNU_PORTABLE void operator()(std::int64_t index) const {
    const auto column = static_cast<int>(index % width);
    const std::int64_t row = index / width % rows;
    std::int64_t first = index / width / rows;
    if (reach == Reach::one_step) {
      const std::int64_t done = frame->steps_done + ahead;
      first = frame->descends ? frame->steps - 1 - done : done;
    }
    const std::int64_t last = reach == Reach::all_in_turn ? frame->steps : first + 1;
    for (std::int64_t t = first; t < last; ++t) {
      const bool is_live = frame->mask == nullptr || frame->mask[row * frame->steps + t];
      for (int i = 0; i < count; ++i) {
        const Instruction& work = instructions[i];
        if (column >= work.width || (!is_live && work.out.area == Area::row)) continue;
        frame->at(work.out, row, t)[column] = is_live ? evaluate(work, row, t, column) : 0;
      }
    }
  }

  CORNU_PORTABLE T evaluate(const Instruction& work, std::int64_t row, std::int64_t t,
                            int column) const {
    if (work.code == Code::fold) return fold(work, frame->at(work.in[0], row, t), column);
    if (work.code == Code::mix) {
      const T* const x = frame->at(work.in[0], row, t);
      const int* const table = frame->tables + work.index;
      T sum = 0;
      for (int i = table[column]; i < table[column + 1]; ++i) sum += x[table[i]];
      return sum;
    }
    T x[3];
    for (int i = 0; i < 3; ++i) {
      const step::Place place = work.in[i];
      x[i] = place.area == Area::none ? 0 : frame->at(place, row, t)[place.repeats ? 0 : column];
    }
    if (work.code == Code::unary) return AnyUnary{static_cast<Unary>(work.kind)}(x);
    if (work.code == Code::binary) return AnyBinary{static_cast<Binary>(work.kind)}(x);
    if (work.code == Code::compare) return holds(static_cast<Comparison>(work.kind), x) ? 1 : 0;
    if (work.code == Code::select) return x[0] != 0 ? x[1] : x[2];
    return work.code == Code::multiply_add ? x[0] * x[1] + x[2] : x[0];
  }

  static CORNU_PORTABLE bool holds(Comparison kind, const T* x) {
    if (kind == Comparison::equal) return x[0] == x[1];
    if (kind == Comparison::not_equal) return x[0] != x[1];
    return kind == Comparison::less ? x[0] < x[1] : x[0] <= x[1];
  }

  static CORNU_PORTABLE T fold(const Instruction& work, const T* x, int column) {
    const auto kind = static_cast<Fold>(work.kind);
    int outer = column / work.inner, first = 0, last = work.count;
    if (kind == Fold::sum_so_far) last = outer % work.count + 1;
    if (kind == Fold::sum_from_here) first = outer % work.count;
    if (kind >= Fold::sum_so_far) outer /= work.count;
    x += outer * work.count * work.inner + column % work.inner;
    T result = x[first * work.inner];
    for (int i = first + 1; i < last; ++i) {
      const T next = x[i * work.inner];
      if (kind == Fold::max) {
        result = scalar::maximum(result, next);
      } else {
        result = kind == Fold::min ? scalar::minimum(result, next) : result + next;
      }
    }
    return result;
  }

  const Frame<T>* frame;
  std::int64_t rows;
  Reach reach;
  int ahead;  ///< For one step: how many come between the frame's and this one.
  int width = 0, count = 0;
  Instruction instructions[kMostInstructions] = {};
};

}  // namespace cornu::internal::cuda::traced
