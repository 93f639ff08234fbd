#include <cornu/backends/cpu/map.h>

#include <algorithm>
#include <cstring>

#include <cornu/backends/cpu/cursor.h>
#include <cornu/backends/cpu/element_types.h>
#include <cornu/backends/cpu/parallel.h>

namespace cornu::internal::cpu {
namespace {

constexpr std::int64_t kBlock = 1024;
/// Shorter runs are gathered into blocks, so that they do not each cost a kernel call.
constexpr std::int64_t kShortestRun = 48;
/// Threads split the work at multiples of this, which keeps every part aligned.
constexpr std::int64_t kSplitUnit = 64;
/// An output of this size would not be in a cache by the time it is read.
constexpr std::int64_t kUncachedBytes = std::int64_t{32} << 20;

struct alignas(64) Block {
  std::byte bytes[kBlock * sizeof(double)];
};

void convert_block(SpanKernel cast, const void* from, void* to, std::int64_t count) {
  cast({.inputs = {from}, .out = to, .count = count});
}

/// Presents one view to a kernel, a contiguous stretch at a time.
class Stream {
 public:
  void open(const Mapped& mapped, std::int64_t position, bool is_output) {
    cursor_ = Cursor(mapped.view, position);
    const DType stored = mapped.view.dtype;
    if (stored == mapped.seen_as) return;
    cast_ = is_output ? cast_kernel(mapped.seen_as, stored) : cast_kernel(stored, mapped.seen_as);
  }

  /// The longest next stretch that suits this view, given that `wanted` elements remain.
  std::int64_t limit(std::int64_t wanted) const {
    const bool worth_a_stop = cursor_.run_stride() == 1 && cursor_.run_length() >= kShortestRun;
    if (worth_a_stop) wanted = std::min(wanted, cursor_.left_in_run());
    return is_direct(wanted) ? wanted : std::min(wanted, kBlock);
  }

  const void* read(std::int64_t count, Block& scratch) {
    const std::byte* source = cursor_.data();
    if (is_adjacent(count)) {
      cursor_.advance(count);
      if (cast_ == nullptr) return source;
      convert_block(cast_, source, &block_, count);
      return &block_;
    }
    const bool repeats = cursor_.run_stride() == 0 && count <= cursor_.left_in_run();
    if (repeats && source == repeated_ && count <= repeat_count_) {
      cursor_.advance(count);
      return &block_;
    }
    repeated_ = repeats ? source : nullptr;
    repeat_count_ = count;
    cursor_.read(count, cast_ == nullptr ? &block_ : &scratch);
    if (cast_ != nullptr) convert_block(cast_, &scratch, &block_, count);
    return &block_;
  }

  bool is_direct(std::int64_t count) const { return cast_ == nullptr && is_adjacent(count); }
  /// Where the kernel is to write. `commit` follows.
  void* destination(std::int64_t count) { return is_direct(count) ? cursor_.data() : block_.bytes; }

  void commit(std::int64_t count, Block& scratch) {
    if (is_adjacent(count)) {
      if (cast_ != nullptr) convert_block(cast_, &block_, cursor_.data(), count);
      return cursor_.advance(count);
    }
    if (cast_ != nullptr) convert_block(cast_, &block_, &scratch, count);
    cursor_.write(count, cast_ == nullptr ? &block_ : &scratch);
  }

 private:
  bool is_adjacent(std::int64_t count) const {
    return cursor_.run_stride() == 1 && count <= cursor_.left_in_run();
  }

  Block block_;
  Cursor cursor_;
  SpanKernel cast_ = nullptr;
  const std::byte* repeated_ = nullptr;  // The element that `block_` holds copies of, if any.
  std::int64_t repeat_count_ = 0;
};

void map_range(SpanKernel kernel, std::initializer_list<Mapped> inputs, const Mapped& out,
               Span span, std::int64_t end) {
  Stream sources[Span::kMaxInputs], sink;
  Block scratch;
  const std::size_t arity = inputs.size();
  for (std::size_t i = 0; i < arity; ++i) sources[i].open(inputs.begin()[i], span.position, false);
  sink.open(out, span.position, true);
  const bool is_huge = span.bypass_cache;
  for (; span.position < end; span.position += span.count) {
    span.count = sink.limit(end - span.position);
    for (std::size_t i = 0; i < arity; ++i) span.count = sources[i].limit(span.count);
    for (std::size_t i = 0; i < arity; ++i) span.inputs[i] = sources[i].read(span.count, scratch);
    span.out = sink.destination(span.count);
    span.bypass_cache =
        is_huge && span.count >= kBlock && sink.is_direct(span.count) && span.out != span.inputs[0];
    kernel(span);
    sink.commit(span.count, scratch);
  }
}

bool is_one_value(const View& view) {
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.strides.begin()[axis] != 0 && view.shape.begin()[axis] != 1) return false;
  }
  return true;
}

/// The usual small call, on contiguous values and single numbers. False for any other.
bool map_in_one_call(SpanKernel kernel, std::initializer_list<Mapped> inputs, const Mapped& out,
                     const MapOptions& options) {
  const std::int64_t count = contiguous_count(out.view);
  if (count == 0 || count >= 2 * options.grain || out.view.dtype != out.seen_as) return false;
  Span span{.out = out.view.data, .count = count, .settings = options.settings};
  Block repeats[Span::kMaxInputs];
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const View& view = inputs.begin()[i].view;
    if (view.dtype != inputs.begin()[i].seen_as) return false;
    span.inputs[i] = view.data;
    if (contiguous_count(view) > 0) continue;
    if (count > kBlock || !is_one_value(view)) return false;
    with_word_type(size_of(view.dtype), [&]<class Word>(Word word) {
      std::memcpy(&word, view.data, sizeof word);
      auto* const copies = reinterpret_cast<Word*>(repeats[i].bytes);
#pragma omp simd
      for (std::int64_t j = 0; j < count; ++j) copies[j] = word;
    });
    span.inputs[i] = &repeats[i];
  }
  kernel(span);
  return true;
}

}  // namespace

void map(SpanKernel kernel, std::initializer_list<Mapped> inputs, Mapped out,
         const MapOptions& options) {
  if (map_in_one_call(kernel, inputs, out, options)) return;
  const std::int64_t count = out.view.shape.count();
  const bool is_huge = count * static_cast<std::int64_t>(size_of(out.view.dtype)) >= kUncachedBytes;
  const std::int64_t units = (count + kSplitUnit - 1) / kSplitUnit;
  parallel_for(units, options.grain / kSplitUnit, [&](std::int64_t begin, std::int64_t end) {
    const Span first{
        .position = begin * kSplitUnit, .settings = options.settings, .bypass_cache = is_huge};
    map_range(kernel, inputs, out, first, std::min(end * kSplitUnit, count));
  });
}

}  // namespace cornu::internal::cpu
