#include <cornu/backends/cpu/step/group_pass.h>

#include <algorithm>
#include <array>
#include <span>

#include <cornu/backends/cpu/recurrent/view_rows.h>
#include <cornu/backends/cpu/step/kernels.h>

namespace cornu::internal::cpu::traced {
namespace {

using namespace fused;
using step::Area;
using step::Code;
using step::Instruction;
using step::Place;

/// Element-wise work takes so many rows at once that its scratch stays in the first cache level.
constexpr std::int64_t kScratchBytes = 12 << 10;
constexpr std::int64_t kMostBlockRows = 24;

/// The stages take turns, a chunk of steps at a time: enough for a large product, and few enough
/// to be in cache for the next stage.
template <class T>
class GroupPass {
 public:
  GroupPass(const Walk<T>& walk, const RowGroup& group)
      : walk_(walk),
        pass_(walk.call.pass),
        group_(group),
        kernels_(best_kernels<T>()),
        input_(walk.call.input),
        output_(walk.call.output),
        chunk_capacity_(std::min(walk.is_backward ? 2 * kMaxBandSize : kMaxBandSize,
                                 walk.call.batch * walk.call.steps)),
        before_(prepare(pass_.before)),
        loop_(prepare(pass_.loop)),
        after_(prepare(pass_.after)),
        // No size may depend on the mask, as the group does.
        rows_(walk.call.batch, pass_.row_width),
        slots_(chunk_capacity_, pass_.slot_width),
        sums_(walk.call.matrix_gradients.size()) {
    std::int64_t deepest = 0, widest = 0;
    for (const Instruction& work : pass_.after.instructions) {
      if (work.code != Code::outer) continue;
      deepest = std::max<std::int64_t>(deepest, work.count);
      widest = std::max<std::int64_t>(widest, work.width);
    }
    if (widest == 0) return;
    left_ = OwnedMatrix<T>(chunk_capacity_, deepest);
    right_ = OwnedMatrix<T>(strips_in(widest), chunk_capacity_ * kernels_.lanes);
  }

  MatrixSums<T> run() && {
    const Rows<T> area(walk_.call.rows);
    for (std::int64_t i = 0; i < std::ssize(group_.members); ++i) {
      kernels_.assign(area.at(group_.members[i]), nullptr, pass_.row_width, rows_.row(i));
    }
    for (std::span<const Band> bands = group_.bands; !bands.empty();) {
      std::size_t count = 0;
      for (std::int64_t slots = 0; count < bands.size(); ++count) {
        slots += in_order(bands, count).size;
        if (slots > chunk_capacity_) break;
      }
      run_chunk(walk_.is_backward ? bands.last(count) : bands.first(count));
      bands = walk_.is_backward ? bands.first(bands.size() - count) : bands.subspan(count);
    }
    for (std::int64_t i = 0; i < std::ssize(group_.members); ++i) {
      kernels_.assign(rows_.row(i), nullptr, pass_.row_width, area.at(group_.members[i]));
    }
    return std::move(sums_);
  }

 private:
  struct ReadyStage {
    std::span<const Instruction> instructions;
    ScratchVector<BlockKernel<T>> kernels;
    std::int64_t block_rows;
    OwnedMatrix<T> scratch;
  };
  using Areas = std::array<Matrix<T>, step::kAreaCount>;

  static ReadyStage prepare(const step::Stage& stage) {
    const std::int64_t row_bytes = std::max<std::int64_t>(stage.local_width * sizeof(T), 1);
    const auto rows = std::clamp<std::int64_t>(kScratchBytes / row_bytes, 1, kMostBlockRows);
    ReadyStage ready{stage.instructions, {}, rows, OwnedMatrix<T>(rows, stage.local_width)};
    ready.kernels.reserve(stage.instructions.size());
    for (const Instruction& work : stage.instructions) ready.kernels.push_back(kernel_for<T>(work));
    return ready;
  }

  const Band& in_order(std::span<const Band> bands, std::size_t index) const {
    return bands[walk_.is_backward ? bands.size() - 1 - index : index];
  }
  std::int64_t strips_in(std::int64_t columns) const {
    return (columns + kernels_.lanes - 1) / kernels_.lanes;
  }

  /// The areas, from the rows of one slot on.
  Areas areas_at(const ReadyStage& stage, std::int64_t slot, std::int64_t member) const {
    Areas areas;
    const auto area = [&](Area name) -> Matrix<T>& { return areas[static_cast<int>(name)]; };
    area(Area::shared) = {walk_.call.shared.template as<T>(), 0};
    area(Area::row) = rows_.from(member);
    area(Area::local) = stage.scratch;
    area(Area::slot) = slots_.from(slot - chunk_start_);
    if (walk_.tape.data != nullptr) area(Area::tape) = walk_.tape.from(slot);
    return areas;
  }
  static Matrix<T> at(const Areas& areas, Place place) {
    const Matrix<T>& area = areas[static_cast<int>(place.area)];
    return {area.data + place.column, area.pitch};
  }

  void run_chunk(std::span<const Band> bands) {
    chunk_start_ = bands.front().first_slot;
    run_stage(before_, bands);
    for (std::size_t i = 0; i < bands.size(); ++i) {
      from_end_ = !from_end_;
      run_stage(loop_, {&in_order(bands, i), 1});
    }
    packed_ = {};
    run_stage(after_, bands);
  }

  void run_stage(const ReadyStage& stage, std::span<const Band> bands) {
    const std::int64_t first_slot = bands.front().first_slot;
    const std::int64_t slots = bands.back().first_slot + bands.back().size - first_slot;
    const std::span<const Instruction> list = stage.instructions;
    for (std::size_t first = 0, last = 0; first < list.size(); first = last) {
      while (last < list.size() && !is_matrix_work(list[last].code)) ++last;
      if (last == first) {
        const Instruction& work = list[last++];
        const Areas areas = areas_at(stage, first_slot, 0);
        work.code == Code::product ? multiply(work, areas, slots) : add_outer(work, areas, slots);
        continue;
      }
      for (const Band& band : bands) {
        for (std::int64_t i = 0; i < band.size; i += stage.block_rows) {
          const std::int64_t size = std::min(stage.block_rows, band.size - i);
          run_block(stage, first, last, {band.first_slot + i, band.first_member + i, size});
        }
      }
    }
  }

  void run_block(const ReadyStage& stage, std::size_t first, std::size_t last, const Band& block) {
    const Areas areas = areas_at(stage, block.first_slot, block.first_member);
    for (std::size_t i = first; i < last; ++i) {
      const Instruction& work = stage.instructions[i];
      if (work.in[0].area == Area::input) {
        exchange<true>(input_, block, at(areas, work.out), work.width);
      } else if (work.out.area == Area::output) {
        exchange<false>(output_, block, at(areas, work.in[0]), work.width);
      } else {
        stage.kernels[i]({work,
                          block.size,
                          {at(areas, work.in[0]), at(areas, work.in[1]), at(areas, work.in[2])},
                          at(areas, work.out),
                          pass_.tables.data()});
      }
    }
  }

  /// Consecutive slots lie far apart in a sequence, so those of the next block are asked for early.
  template <bool kReads>
  void exchange(const Rows<T>& sequence, const Band& block, Matrix<T> values, int width) const {
    constexpr int kLine = 64 / sizeof(T);
    const std::span<const Slot> slots = walk_.schedule.slots;
    for (std::int64_t i = 0, slot = block.first_slot; i < block.size; ++i, ++slot) {
      const Slot ahead = slots[std::min(slot + block.size, std::ssize(slots) - 1)];
      const T* const upcoming = sequence.at(ahead.row, ahead.step);
      for (int j = 0; j < width; j += kLine) __builtin_prefetch(upcoming + j);
      T* const there = sequence.at(slots[slot].row, slots[slot].step);
      kernels_.assign(kReads ? there : values.row(i), nullptr, width,
                      kReads ? values.row(i) : there);
    }
  }

  void multiply(const Instruction& work, const Areas& areas, std::int64_t slots) const {
    kernels_.multiply({.rows = slots,
                       .depth = work.count,
                       .strips = strips_in(work.width),
                       .left = at(areas, work.in[0]),
                       .right = *walk_.matrices[work.index],
                       .addend = at(areas, work.in[1]),
                       .out = at(areas, work.out),
                       .from_end = from_end_});
  }

  void add_outer(const Instruction& work, const Areas& areas, std::int64_t slots) {
    const Matrix<T> left = at(areas, work.in[0]), right = at(areas, work.in[1]);
    if (std::pair(right.data, work.width) != packed_) {
      kernels_.pack(right, slots, work.width, right_);
      packed_ = {right.data, work.width};
    }
    for (std::int64_t i = 0; i < slots; ++i) {
      kernels_.assign(left.row(i), nullptr, work.count, left_.row(i));
    }
    OwnedMatrix<T>& sum = sums_[work.index];
    const Matrix<T> so_far = sum;
    if (so_far.data == nullptr) sum = OwnedMatrix<T>(work.count, work.width);
    kernels_.multiply({.rows = work.count,
                       .depth = slots,
                       .strips = strips_in(work.width),
                       .left = {left_.data, 1},
                       .left_depth_stride = left_.pitch,
                       .right = right_,
                       .addend = so_far,
                       .out = sum});
  }

  const Walk<T>& walk_;
  const step::Pass& pass_;
  const RowGroup& group_;
  const Kernels<T>& kernels_;
  const Rows<T> input_, output_;
  const std::int64_t chunk_capacity_;
  const ReadyStage before_, loop_, after_;
  const OwnedMatrix<T> rows_, slots_;
  MatrixSums<T> sums_;
  OwnedMatrix<T> left_, right_;     // The operands of an outer product, gathered and in strips.
  std::pair<T*, int> packed_ = {};  // What `right_` holds.
  std::int64_t chunk_start_ = 0;
  bool from_end_ = false;
};

}  // namespace

template <class T>
MatrixSums<T> run_group(const Walk<T>& walk, const RowGroup& group) {
  return GroupPass<T>(walk, group).run();
}

template MatrixSums<float> run_group(const Walk<float>&, const RowGroup&);
template MatrixSums<double> run_group(const Walk<double>&, const RowGroup&);

}  // namespace cornu::internal::cpu::traced
