#include <cornu/framework/internal/distributed/job.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <string_view>
#include <utility>

#include <cornu/framework/internal/backend.h>
#include <cornu/framework/internal/distributed/communicator.h>
#include <cornu/framework/internal/distributed/device_group.h>
#include <cornu/framework/internal/log.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/random_streams.h>
#include <cornu/framework/internal/tensor_impl.h>

namespace cornu::internal {

namespace {

std::atomic<Job*> active_job = nullptr;

std::string activity_of(const Answer& answer) {
  switch (answer.what) {
    case Meeting::start:
      return "begins to fit or evaluate";
    case Meeting::next_step:
      return "is between two steps";
    case Meeting::batch:
      return text("has a batch of {} samples", answer.size);
    case Meeting::sum:
      return text("sums {} bytes", answer.size);
    case Meeting::random_stream:
      return "makes a layer's first random draw";
    case Meeting::comparison:
    case Meeting::broadcast:
      return "compares or copies the model's state";
    case Meeting::end:
      return "has finished fitting or evaluating";
    case Meeting::save:
      return "saves a file";
    default:
      return "has ended";
  }
}

std::string message_of_current_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    return error.what();
  } catch (...) {
    return "an exception that is no std::exception";
  }
}

Answer with_position(Answer answer, const RandomStream& stream) {
  answer.first_word = stream.seed;
  answer.second_word = stream.step;
  return answer;
}

void take_position(RandomStream& stream, const Answer& answer) {
  stream.seed = answer.first_word;
  stream.step = answer.second_word;
}

}  // namespace

Job::Job(Communicator& communicator) : communicator_(communicator) {}

Job::~Job() = default;

Job* Job::active() { return active_job.load(std::memory_order_acquire); }

void Job::set_active(Job* job) { active_job = job; }

int Job::rank() const { return communicator_.rank(); }

int Job::size() const { return communicator_.size(); }

std::vector<Answer> Job::meet(const Answer& own) {
  std::vector<Answer> all(size());
  // Rank 0 may save by itself. The others let that meeting pass.
  do {
    communicator_.all_gather(&own, sizeof own, all.data());
    all_have_heard_ = true;
    for (int other = 0; other < size(); ++other) {
      if (all[other].what != Meeting::failure) continue;
      std::string error = other == rank() ? own_error_ : std::string(all[other].size, ' ');
      communicator_.broadcast(error.data(), error.size(), other);
      if (own.what == Meeting::failure) return all;
      fail<StateError>("Rank {} failed: {}", other, error);
    }
  } while (all.front().what == Meeting::save && own.what != Meeting::save);

  for (int other = 1; other < size() && all.front().what != Meeting::save; ++other) {
    if (all[other].what == all.front().what && all[other].size == all.front().size) continue;
    fail<StateError>(
        "The ranks are out of step: rank 0 {}, but rank {} {}. Every rank must make the same "
        "calls, with the same model, options, callbacks and data.",
        activity_of(all.front()), other, activity_of(all[other]));
  }
  all_have_heard_ = false;
  return all;
}

void Job::report(const std::string& error) {
  own_error_ = error;
  meet({.what = Meeting::failure, .size = std::ssize(error)});
}

void Job::together(const std::function<void()>& action) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock)
    fail<StateError>("Only one thread at a time can fit or evaluate under a distribution.");
  if (depth_ == 0) aligned_.clear();
  align(Meeting::start);
  ++depth_;
  try {
    action();
  } catch (...) {
    --depth_;
    if (!all_have_heard_) report(message_of_current_exception());
    throw;
  }
  --depth_;
  meet({Meeting::end});
}

void Job::write_once(const std::function<void()>& write) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  const bool others_wait = lock && depth_ == 0;
  try {
    if (rank() == 0) write();
  } catch (...) {
    if (others_wait) report(message_of_current_exception());
    throw;
  }
  if (others_wait) meet({Meeting::save});
}

void Job::leave() {
  if (!communicator_.is_open()) return;
  communicator_.finish_sums();
  for (bool all_are_here = false; !all_are_here;) {
    try {
      meet({Meeting::exit});
      all_are_here = true;
    } catch (const StateError&) {
      // The others throw it too, and then come here.
      continue;
    }
  }
  communicator_.close();
}

int Job::align(Meeting what, int flag) {
  const std::vector<Answer> all = meet(with_position({what, flag}, global_random_stream()));
  if (rank() != 0) take_position(global_random_stream(), all.front());
  for (const Answer& answer : all) flag = std::max(flag, answer.flag);
  return flag;
}

void Job::align(const std::shared_ptr<RandomStream>& stream) {
  const auto is_it = [&](const std::weak_ptr<RandomStream>& met) { return met.lock() == stream; };
  if (std::any_of(aligned_.begin(), aligned_.end(), is_it)) return;
  take_position(*stream, meet(with_position({Meeting::random_stream}, *stream)).front());
  std::erase_if(aligned_, [](const std::weak_ptr<RandomStream>& met) { return met.expired(); });
  aligned_.push_back(stream);
}

std::optional<int> Job::first_rank_where(bool holds) {
  const std::vector<Answer> all = meet({Meeting::comparison, holds ? 1 : 0});
  for (int other = 0; other < size(); ++other) {
    if (all[other].flag != 0) return other;
  }
  return std::nullopt;
}

void Job::broadcast(void* data, std::size_t bytes, int root) {
  meet({.what = Meeting::broadcast, .size = static_cast<std::int64_t>(bytes)});
  communicator_.broadcast(data, bytes, root);
}

std::string Job::broadcast(std::string bytes, int root) {
  bytes.resize(meet({.what = Meeting::broadcast, .first_word = bytes.size()})[root].first_word);
  broadcast(bytes.data(), bytes.size(), root);
  return bytes;
}

/// That of the lowest rank on which `action` throws a DeviceError.
std::optional<std::string> Job::first_error(const std::function<void()>& action) {
  std::string error;
  try {
    action();
  } catch (const DeviceError& thrown) {
    error = thrown.what();
  }
  const std::optional<int> failed = first_rank_where(!error.empty());
  if (!failed) return std::nullopt;
  return text("On rank {}, {}", *failed, broadcast(error, *failed));
}

void Job::connect(Backend& backend) {
  auto* groups = dynamic_cast<DeviceGroups*>(&backend);
  if (groups == nullptr || !first_rank_where(&backend != connected_)) return;
  group_.reset();
  connected_ = &backend;
  std::string id;
  std::optional<std::string> error = first_error([&] {
    groups->prepare_groups();
    if (rank() == 0) id = groups->new_group_id();
  });
  if (!error) {
    id = broadcast(id);
    error = first_error([&] { group_ = groups->join_group(id, rank(), size()); });
  }
  if (!error) return;
  group_.reset();
  log_at(LogLevel::warning, "The GPUs will exchange gradients through their hosts, slowly. {}",
         *error);
}

Tensor Job::exchange(const Tensor& own, bool at_once) {
  const bool in_group = group_ != nullptr && &backend_of(own) == connected_;
  // Whatever may throw comes before the meeting.
  Tensor values = in_group ? own : own.to(Device());
  const View view = view_of(values);
  const auto count = static_cast<std::size_t>(values.size());
  meet({.what = Meeting::sum, .size = static_cast<std::int64_t>(count * size_of(view.dtype))});
  if (count == 0) return values;
  const auto type =
      view.dtype == DType::float64 ? Communicator::Real::float64 : Communicator::Real::float32;
  if (in_group) {
    group_->start_sum(view);
    group_is_busy_ = !at_once;
    if (at_once) group_->finish_sums();
  } else if (at_once) {
    communicator_.sum(view.data, count, type);
  } else {
    communicator_.start_sum(view.data, count, type);
  }
  return values;
}

Tensor Job::sum(const Tensor& own) { return exchange(own, true).to(own.device()); }

Tensor Job::start_sum(const Tensor& own) { return exchange(own, false); }

void Job::advance_sums() { communicator_.advance_sums(); }

void Job::finish_sums() {
  communicator_.finish_sums();
  if (std::exchange(group_is_busy_, false)) group_->finish_sums();
}

bool is_chief() {
  const Job* job = Job::active();
  return job == nullptr || job->rank() == 0;
}

void write_once(const std::function<void()>& write) {
  Job* job = Job::active();
  return job != nullptr ? job->write_once(write) : write();
}

}  // namespace cornu::internal
