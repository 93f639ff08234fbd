#include <cornu/backends/cuda/step/launches.h>

#include <algorithm>

#include <cornu/backends/cuda/step/interpreter.h>

namespace cornu::internal::cuda::traced {
namespace {

using step::Place;

/// The columns that an instruction touches in one area.
struct Access {
  Place place;
  int width;
  bool is_by_column;  ///< Whether each thread touches only the one of its own number.
};

Access written_by(const Instruction& work) { return {work.out, work.width, true}; }

Access read_by(const Instruction& work, int operand) {
  const Place place = work.in[operand];
  if (work.code == Code::mix) return {place, work.count, false};
  if (work.code == Code::fold) {
    const bool keeps_all = static_cast<Fold>(work.kind) >= Fold::sum_so_far;
    return {place, keeps_all ? work.width : work.width * work.count, false};
  }
  return {place, place.repeats ? 1 : work.width, !place.repeats};
}

bool cross_threads(const Access& a, const Access& b) {
  const int a_first = a.place.column, b_first = b.place.column;
  return a.place.area == b.place.area && a_first < b_first + b.width &&
         b_first < a_first + a.width && !(a.is_by_column && b.is_by_column && a_first == b_first);
}

bool can_share_a_launch(const Instruction& a, const Instruction& b) {
  for (int operand = 0; operand < 3; ++operand) {
    if (cross_threads(written_by(a), read_by(b, operand))) return false;
    if (cross_threads(written_by(b), read_by(a, operand))) return false;
  }
  return !cross_threads(written_by(a), written_by(b));
}

Instruction copying(Place from, Place to, int width) {
  return {.code = Code::copy, .width = width, .out = to, .in = {from}};
}

std::vector<Instruction> with_plain_products(const step::Stage& stage, bool is_loop) {
  std::vector<Instruction> list;
  for (Instruction work : stage.instructions) {
    const Place addend = work.in[1], out = work.out;
    const bool adds = addend.area != Area::none;
    if (work.code != Code::product || !is_loop) {
      const bool is_elsewhere = addend.area != out.area || addend.column != out.column;
      if (work.code == Code::product && adds && is_elsewhere) {
        list.push_back(copying(addend, out, work.width));
      }
      list.push_back(work);
      continue;
    }
    list.push_back(copying(work.in[0], {kProductInput}, work.count));
    work.in[0] = {kProductInput};
    work.in[1] = {};
    work.out = {kProductOutput};
    list.push_back(work);
    list.push_back(adds ? Instruction{Code::binary,
                                      static_cast<std::uint8_t>(Binary::add),
                                      work.width,
                                      out,
                                      {work.out, addend}}
                        : copying(work.out, out, work.width));
  }
  return list;
}

}  // namespace

std::vector<Launch> launches_for(const step::Stage& stage, bool is_loop) {
  const auto stands_alone = [&](const Instruction& work) {
    return is_matrix_work(work.code) || (!is_loop && work.out.area == Area::row);
  };
  std::vector<Launch> launches;
  for (const Instruction& work : with_plain_products(stage, is_loop)) {
    const auto admits = [&](const Instruction& other) {
      return !stands_alone(other) && can_share_a_launch(work, other);
    };
    const bool joins = !launches.empty() && !stands_alone(work) &&
                       launches.back().size() < Interpreter<float>::kMostInstructions &&
                       std::all_of(launches.back().begin(), launches.back().end(), admits);
    if (!joins) launches.emplace_back();
    launches.back().push_back(work);
  }
  return launches;
}

}  // namespace cornu::internal::cuda::traced
