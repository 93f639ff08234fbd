#include <cornu/framework/internal/plan/transcript.h>

#include <algorithm>
#include <map>

namespace cornu::internal {

namespace {

using Call = Transcript::Call;
using Use = Transcript::Use;

void erase_emptied(std::vector<Call>& calls) {
  std::erase_if(calls, [](const Call& call) { return call.step == nullptr; });
}

void drop_needless_calls(Transcript& transcript) {
  std::vector<bool> needed(transcript.slots.size());
  for (const Transcript::Port& output : transcript.outputs) needed[output.slot] = true;
  const auto must_write = [&](const Use& use) {
    const Transcript::Slot& slot = transcript.slots[use.slot];
    return slot.state || (needed[use.slot] && !slot.constant);
  };
  for (auto call = transcript.calls.rbegin(); call != transcript.calls.rend(); ++call) {
    if (call->step->writes.empty() ||
        std::any_of(call->writes.begin(), call->writes.end(), must_write)) {
      for (const Use& use : call->reads) needed[use.slot] = true;
      // A kernel may update what it writes to, and so need what earlier calls put there.
      for (const Use& use : call->writes) needed[use.slot] = true;
    } else {
      call->step = nullptr;
    }
  }
  erase_emptied(transcript.calls);
}

bool is_whole(const Transcript& transcript, const Use& use) {
  const View& view = *use.view;
  return use.offset == 0 && is_contiguous(view.shape, view.strides) &&
         view.shape.count() * size_of(view.dtype) == transcript.slots[use.slot].bytes;
}

void fuse_activations(Transcript& transcript) {
  struct Traffic {
    int readers = 0, writers = 0;
    Call* writer = nullptr;
  };
  std::vector<Traffic> traffic(transcript.slots.size());
  for (const Transcript::Port& output : transcript.outputs) ++traffic[output.slot].readers;
  for (Call& call : transcript.calls) {
    for (const Use& use : call.reads) ++traffic[use.slot].readers;
    for (const Use& use : call.writes) {
      ++traffic[use.slot].writers;
      traffic[use.slot].writer = &call;
    }
  }
  for (Call& call : transcript.calls) {
    if (!call.step->activation) continue;
    const Use &x = call.reads.front(), &y = call.writes.front();
    const auto [readers, writers, product] = traffic[x.slot];
    const bool is_private = readers == 1 && writers == 1 && traffic[y.slot].writers == 1;
    if (is_private && is_whole(transcript, x) && is_whole(transcript, y) &&
        is_whole(transcript, product->writes.front()) &&
        product->step->absorb(*call.step->activation)) {
      product->writes.front().slot = y.slot;
      traffic[y.slot].writer = product;
      call.step = nullptr;
    }
  }
  erase_emptied(transcript.calls);
}

/// Hands out the lowest place that is large enough.
class Places {
 public:
  std::size_t take(std::size_t bytes) {
    std::size_t start = 0;
    for (const auto& [begin, end] : taken_) {
      if (begin - start >= bytes) break;
      start = end;
    }
    constexpr std::size_t kAlignment = 64;
    taken_[start] = (start + bytes + kAlignment - 1) / kAlignment * kAlignment;
    extent_ = std::max(extent_, taken_[start]);
    return start;
  }
  void give_back(std::size_t start) { taken_.erase(start); }
  std::size_t extent() const { return extent_; }

 private:
  std::map<std::size_t, std::size_t> taken_;
  std::size_t extent_ = 0;
};

}  // namespace

void simplify(Transcript& transcript) {
  drop_needless_calls(transcript);
  fuse_activations(transcript);
}

ArenaLayout lay_out(const Transcript& transcript) {
  const std::size_t count = transcript.slots.size();
  std::vector<int> uses_left(count);
  for (const Call& call : transcript.calls) {
    for (const auto* uses : {&call.reads, &call.writes}) {
      for (const Use& use : *uses) ++uses_left[use.slot];
    }
  }
  std::vector<bool> in_arena(count), placed(count);
  for (std::size_t i = 0; i < count; ++i) {
    const Transcript::Slot& slot = transcript.slots[i];
    in_arena[i] = !slot.constant && !slot.state && !slot.is_input;
  }
  for (const Transcript::Port& output : transcript.outputs) in_arena[output.slot] = false;

  ArenaLayout layout{std::vector<std::size_t>(count)};
  Places places;
  for (const Call& call : transcript.calls) {
    for (const Use& use : call.writes) {
      if (!in_arena[use.slot] || placed[use.slot]) continue;
      layout.offsets[use.slot] = places.take(transcript.slots[use.slot].bytes);
      placed[use.slot] = true;
    }
    for (const auto* uses : {&call.reads, &call.writes}) {
      for (const Use& use : *uses) {
        if (--uses_left[use.slot] == 0 && placed[use.slot]) {
          places.give_back(layout.offsets[use.slot]);
        }
      }
    }
  }
  layout.bytes = places.extent();
  return layout;
}

}  // namespace cornu::internal
