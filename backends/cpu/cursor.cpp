#include <cornu/backends/cpu/cursor.h>

#include <algorithm>
#include <cstring>

#include <cornu/backends/cpu/element_types.h>

namespace cornu::internal::cpu {
namespace {

template <class Word>
void copy_run(const Word* from, std::int64_t from_stride, Word* to, std::int64_t to_stride,
              std::int64_t count) {
  if (from_stride == 1 && to_stride == 1 && count > 4) {
    std::memcpy(to, from, count * sizeof(Word));
  } else if (from_stride == 0 && to_stride == 1) {
    const Word value = *from;
#pragma omp simd simdlen(64 / sizeof(Word))
    for (std::int64_t i = 0; i < count; ++i) to[i] = value;
  } else {
    for (std::int64_t i = 0; i < count; ++i) to[i * to_stride] = from[i * from_stride];
  }
}

}  // namespace

Cursor::Cursor(const View& view, std::int64_t position)
    : data_(view.as<std::byte>()), element_size_(size_of(view.dtype)) {
  for (int axis = view.shape.rank() - 1; axis >= 0; --axis) {
    const std::int64_t size = view.shape.begin()[axis], stride = view.strides.begin()[axis];
    if (size == 1) continue;
    if (rank_ > 0 && stride == axes_[rank_ - 1].stride * axes_[rank_ - 1].size) {
      axes_[rank_ - 1].size *= size;
    } else {
      axes_[rank_++] = {size, stride, 0};
    }
  }
  if (rank_ == 0) axes_[rank_++] = {1, 1, 0};
  for (Axis* axis = axes_; position > 0; ++axis) {
    axis->index = position % axis->size;
    position /= axis->size;
    offset_ += axis->index * axis->stride;
  }
}

void Cursor::advance(std::int64_t count) {
  for (Axis* axis = axes_; axis != axes_ + rank_; ++axis, count = 1) {
    axis->index += count;
    offset_ += count * axis->stride;
    if (axis->index < axis->size) return;
    axis->index = 0;
    offset_ -= axis->size * axis->stride;
  }
}

void Cursor::read(std::int64_t count, void* packed) {
  with_word_type(element_size_, [&]<class Word>(Word) {
    for (std::int64_t done = 0, run = 0; done < count; done += run) {
      run = std::min(count - done, left_in_run());
      copy_run(reinterpret_cast<const Word*>(data()), run_stride(),
               static_cast<Word*>(packed) + done, 1, run);
      advance(run);
    }
  });
}

void Cursor::write(std::int64_t count, const void* packed) {
  with_word_type(element_size_, [&]<class Word>(Word) {
    for (std::int64_t done = 0, run = 0; done < count; done += run) {
      run = std::min(count - done, left_in_run());
      copy_run(static_cast<const Word*>(packed) + done, 1, reinterpret_cast<Word*>(data()),
               run_stride(), run);
      advance(run);
    }
  });
}

}  // namespace cornu::internal::cpu
