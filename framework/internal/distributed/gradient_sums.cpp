#include <cornu/framework/internal/distributed/gradient_sums.h>

#include <algorithm>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/distributed/job.h>
#include <cornu/framework/internal/distributed/shard.h>
#include <cornu/framework/internal/elementwise.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/source_watcher.h>
#include <cornu/framework/internal/tape.h>
#include <cornu/framework/ops.h>

namespace cornu::internal {

namespace {

// Enough buckets for most sums to begin early, each large enough to be worth a message.
constexpr std::int64_t kBuckets = 8;
constexpr std::int64_t kFewestValues = 1 << 16, kMostValues = 1 << 23;

bool is_weight(const Shard& shard, const Tensor& source) {
  return shard.weights.contains(impl(source).id);
}

Tensor or_zeros(const Tensor& gradient, const Tensor& source) {
  return gradient.defined() ? gradient : zeros_like(stop_gradient(source));
}

/// Sums the gradients of the weights as they become final. The buckets follow from the list of
/// sources alone, and leave in order, so the ranks agree on them whatever their tapes hold.
class Buckets final : public SourceWatcher {
 public:
  Buckets(const Shard& shard, const Tensors& sources)
      : shard_(shard), sources_(sources), gradients_(sources.size()), is_final_(sources.size()) {
    std::int64_t all = 0;
    for (const Tensor& source : sources) all += is_weight(shard, source) ? source.size() : 0;
    const std::int64_t enough = std::clamp(all / kBuckets, kFewestValues, kMostValues);
    // The last layers' gradients are the first to be final.
    for (std::size_t i = sources.size(); i-- > 0;) {
      if (!is_weight(shard, sources[i])) continue;
      if (buckets_.empty() || buckets_.back().size >= enough ||
          !are_alike(sources[i], sources[buckets_.back().members.front()])) {
        buckets_.emplace_back();
      }
      buckets_.back().members.push_back(i);
      buckets_.back().size += sources[i].size();
    }
  }
  /// The values must outlive their sums, even if the backward pass throws.
  ~Buckets() override {
    try {
      shard_.job->finish_sums();
    } catch (const Error& error) {
      log_at(LogLevel::error, "{}", error.what());
    }
  }

  void on_final(std::size_t source, const Tensor& gradient) override {
    gradients_[source] = gradient;
    is_final_[source] = true;
    for (; sent_ < buckets_.size() && is_ready(buckets_[sent_]); ++sent_) send(buckets_[sent_]);
    shard_.job->advance_sums();
  }

  /// Puts the sums in the places of the weights' own gradients.
  void collect(Tensors& gradients) {
    shard_.job->finish_sums();
    for (const Bucket& bucket : buckets_) {
      const Tensor values = bucket.values.to(sources_[bucket.members.front()].device());
      std::int64_t first = 0;
      for (const std::size_t i : bucket.members) {
        const Tensor flat = values[Slice{first, first + sources_[i].size()}];
        gradients[i] = cast(reshape(flat, sources_[i].shape()), sources_[i].dtype());
        first += sources_[i].size();
      }
    }
  }

 private:
  struct Bucket {
    std::vector<std::size_t> members;
    std::int64_t size = 0;
    Tensor values;
  };

  static bool are_alike(const Tensor& a, const Tensor& b) {
    return a.dtype() == b.dtype() && a.device() == b.device();
  }

  bool is_ready(const Bucket& bucket) const {
    return std::all_of(bucket.members.begin(), bucket.members.end(),
                       [&](std::size_t i) { return is_final_[i]; });
  }

  void send(Bucket& bucket) {
    Tensors parts;
    parts.reserve(bucket.members.size());
    for (const std::size_t i : bucket.members) {
      const Tensor own = or_zeros(shard_.counts ? gradients_[i] : Tensor(), sources_[i]);
      parts.push_back(reshape(widened(own.to(sources_[i].device())), {own.size()}));
    }
    const Tensor own = parts.size() == 1 ? copy(parts.front()) : concatenate(parts);
    // After the last there is nothing left to do meanwhile.
    bucket.values = &bucket == &buckets_.back() ? shard_.job->sum(own) : shard_.job->start_sum(own);
  }

  const Shard& shard_;
  const Tensors& sources_;
  std::vector<Tensor> gradients_;
  std::vector<bool> is_final_;
  std::vector<Bucket> buckets_;
  std::size_t sent_ = 0;
};

}  // namespace

std::optional<Tensors> differentiate_over_ranks(Tape& tape, const Tensors& sources,
                                                const Tensor& value, const Tensor& gradient) {
  const Shard* shard = active_shard();
  // An op's gradient may differentiate a piece of the model by itself. That is summed later.
  if (shard == nullptr || in_backward_pass()) return std::nullopt;
  const auto is_shared = [&](const Tensor& source) { return is_weight(*shard, source); };
  if (std::none_of(sources.begin(), sources.end(), is_shared)) return std::nullopt;

  // Weighted from the start, each row's gradients are those of one process, and overflow as there.
  const Tensor weighted = shard->spans(value) ? gradient : gradient * shard->share();
  const bool is_outermost = open_tapes() == 1;
  Tensors gradients;
  if (is_outermost) {
    Buckets buckets(*shard, sources);
    gradients = tape.differentiate(value, weighted);
    buckets.collect(gradients);
  } else {
    gradients = tape.differentiate(value, weighted);
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (is_outermost && is_shared(sources[i])) continue;
    const Tensor own = or_zeros(gradients[i], sources[i]);
    gradients[i] =
        is_shared(sources[i]) ? cast(sum_over_ranks(widened(own)), own.dtype()) : copy(own);
  }
  return gradients;
}

}  // namespace cornu::internal
