#include <cornu/models/training/internal/feed.h>

#include <algorithm>
#include <utility>
#include <vector>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/ops.h>
#include <cornu/framework/random.h>
#include <cornu/models/data/internal/rows.h>

namespace cornu::internal {

namespace {

std::int64_t divide_up(std::int64_t count, std::int64_t size) { return (count - 1) / size + 1; }

FeedOptions checked(FeedOptions options) {
  check_positive(options.batch_size.value_or(1), options.batch_size_name);
  check_positive(options.steps.value_or(1), options.steps_name);
  return options;
}

thread_local int open_reads = 0;

/// Data is made on the host, wherever the model is.
struct Reading {
  Reading() { ++open_reads; }
  Reading(const Reading&) = delete;
  Reading& operator=(const Reading&) = delete;
  ~Reading() { --open_reads; }

  BackendScope on_host{host_backend()};
};

std::uint64_t draw_seed() {
  const RandomKey key = next_key({});
  return key.seed + key.step * 0x9e3779b97f4a7c15;
}

}  // namespace

Feed::Feed(Batch samples, const FeedOptions& options)
    : options_(checked(options)),
      samples_(std::move(samples)),
      count_(count_samples(samples_.x, "x")),
      next_pass_(options.first_pass) {
  const std::int64_t fitting =
      options.steps ? divide_up(count_, *options.steps) : kDefaultBatchSize;
  batch_size_ = std::min(options.batch_size.value_or(fitting), count_);
  if (batch_size_ < count_) {
    // Ids and labels are checked on the host. Were they left on a GPU, each step would wait for it.
    samples_ = map_samples(samples_, [](const Tensor& array) {
      return is_floating(array.dtype()) ? array : array.to(Device());
    });
    samples_.y = map_samples(samples_.y, [](const Tensor& array) { return array.to(Device()); });
  }
}

Feed::Feed(Dataset dataset, const FeedOptions& options)
    : options_(checked(options)), dataset_(std::move(dataset)), next_pass_(options.first_pass) {
  if (!dataset_.defined())
    fail("The Dataset is undefined. Make one with Dataset::from_tensor_slices.");
  options_.shuffle = false;
  if (!dataset_.is_batched()) {
    batch_size_ = options.batch_size.value_or(kDefaultBatchSize);
    dataset_ = dataset_.batch(batch_size_);
  } else if (options.batch_size) {
    fail("The Dataset has its own batches, so {} must not be given.", options.batch_size_name);
  }
  if (dataset_.is_endless() && !options.steps) {
    fail("The Dataset has no end, so {} must say how many batches to take.", options.steps_name);
  }
}

bool Feed::is_reading() { return open_reads > 0; }

const Batch& Feed::preview() {
  if (!is_dataset()) return samples_;
  if (!ahead_) {
    begin_pass();
    ahead_ = read();
  }
  if (!ahead_) fail("The Dataset must give at least one sample, but gives none.");
  return *ahead_;
}

std::int64_t Feed::batch_size() {
  return is_dataset() ? count_samples(preview().x, "x") : batch_size_;
}

std::optional<std::int64_t> Feed::pass_size() const {
  return is_dataset() ? dataset_.size() : divide_up(count_, batch_size_);
}

std::optional<std::int64_t> Feed::steps() const {
  const std::optional<std::int64_t> size = pass_size();
  if (size && options_.steps) return std::min(*size, *options_.steps);
  return options_.steps ? options_.steps : size;
}

void Feed::begin_pass() {
  // Every validation sees the same samples in the same order.
  if (options_.training) {
    ++next_pass_;
    if (options_.shuffle || is_dataset()) seed_ = draw_seed();
  }
  open(0);
}

void Feed::open(std::int64_t skip) {
  const Reading reading;
  ahead_.reset();
  stream_.reset();
  if (is_dataset()) {
    stream_.emplace(dataset_.open({options_.training ? next_pass_ - 1 : 0, seed_, skip}));
  } else if (options_.shuffle) {
    order_ = random::shuffle(arange(0, count_, 1, DType::int64), {.seed = seed_});
  }
  read_ = skip;
  in_pass_ = true;
}

std::optional<Batch> Feed::read() {
  if (stream_) {
    const Reading reading;
    std::optional<Batch> batch = stream_->next();
    if (!batch) return std::nullopt;
    ++read_;
    return checked_batch(std::move(*batch));
  }
  if (read_ >= divide_up(count_, batch_size_)) return std::nullopt;
  const std::int64_t first = read_++ * batch_size_, last = std::min(first + batch_size_, count_);
  if (!options_.shuffle) return slice_samples(samples_, first, last);
  const BackendScope on_host(host_backend());
  const std::vector<std::int64_t> chosen = order_[Slice{first, last}].to_vector<std::int64_t>();
  Batch batch = samples_;
  for (Tensors* part : {&batch.x, &batch.y, &batch.sample_weight}) {
    for (Tensor& array : *part) array = pick_rows(array, chosen);
  }
  return batch;
}

std::optional<Batch> Feed::next(std::int64_t step) {
  if (step == options_.steps) {
    if (!options_.training) in_pass_ = false;
    return std::nullopt;
  }
  if (ahead_) return std::exchange(ahead_, std::nullopt);
  if (in_pass_) {
    if (std::optional<Batch> batch = read()) return batch;
    in_pass_ = false;
  }
  if (step > 0) {
    if (options_.steps && !std::exchange(warned_, true)) {
      log_at(LogLevel::warning, "The data ran out after {} of {} steps. Lower {}, or repeat it.",
             step, *options_.steps, options_.steps_name);
    }
    return std::nullopt;
  }
  begin_pass();
  std::optional<Batch> batch = read();
  if (!batch) fail("The Dataset must give at least one sample in each pass, but one gave none.");
  return batch;
}

Config Feed::outline() const {
  using Count = ConfigCodec<std::optional<std::int64_t>>;
  return Config::map({{"samples", is_dataset() ? Config() : Config(count_)},
                      {"batch_size", batch_size_ == 0 ? Config() : Config(batch_size_)},
                      {"batches", Count::write(pass_size())},
                      {"steps_per_epoch", Count::write(options_.steps)},
                      {"shuffle", options_.shuffle}});
}

Config Feed::position() const {
  return Config::map({{"in_pass", in_pass_},
                      {"next_pass", next_pass_},
                      {"seed", seed_},
                      {"read", read_},
                      {"ahead", ahead_.has_value()}});
}

void Feed::seek(const Config& position) {
  // A batch that was read ahead may be made of random draws, and would not come out the same again.
  if (position == this->position()) return;
  const std::int64_t count = position.at("read").as_integer();
  if (count < 0) fail("the position in the data must be at least 0, but is {}.", count);
  next_pass_ = position.at("next_pass").as_integer();
  seed_ = static_cast<std::uint64_t>(position.at("seed").as_integer());
  ahead_.reset();
  in_pass_ = false;
  if (!position.at("in_pass").as_bool()) return;
  open(std::max<std::int64_t>(count - 1, 0));
  if (count == 0) return;
  // The last batch is read again now, so that a Dataset cannot put off its skipping, and the random
  // draws that go with it, until the streams have been restored.
  std::optional<Batch> last = read();
  if (!last) fail("the data had at least {} batches, and now has fewer.", count);
  if (position.at("ahead").as_bool()) ahead_ = std::move(last);
}

}  // namespace cornu::internal
