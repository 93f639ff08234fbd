#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include <cornu/framework/tensor.h>

namespace cornu::internal {

class Communicator;
class DeviceGroup;
struct RandomStream;

/// What the ranks can meet for.
enum class Meeting : std::int32_t {
  start,
  next_step,
  batch,
  sum,
  random_stream,
  comparison,
  broadcast,
  end,
  save,
  failure,
  exit,
};

/// What a rank brings to a meeting. All must agree on `what` and `size`.
struct Answer {
  Meeting what = Meeting::start;
  std::int32_t flag = 0;
  std::int64_t size = 0;
  double value = 0;
  std::uint64_t first_word = 0, second_word = 0;
};

/// The ranks that train one model. Every exchange begins with a meeting, at which each says what it
/// has come for. So none ever waits for a rank that has thrown, ended or gone another way: all
/// learn of it there, and throw.
class Job {
 public:
  explicit Job(Communicator& communicator);
  ~Job();

  /// The one that `set_distribution` chose, if it has several ranks. Otherwise null.
  static Job* active();
  static void set_active(Job* job);

  int rank() const;
  int size() const;

  /// Runs `action` on every rank. If it throws on one, this throws on all. Calls may be nested.
  void together(const std::function<void()>& action);
  /// Runs `write` on rank 0. Outside `together`, the other ranks that call this wait for it.
  void write_once(const std::function<void()>& write);
  /// Waits until all the ranks have ended, and closes the communicator.
  void leave();

  /// The answers of all the ranks.
  std::vector<Answer> meet(const Answer& own);
  /// The highest `flag` of any rank. All take on rank 0's place in the global random stream.
  int align(Meeting what, int flag = 0);
  /// Makes `stream` as rank 0's is, unless that was done since the outermost `together` began.
  void align(const std::shared_ptr<RandomStream>& stream);
  /// The lowest rank on which `holds`.
  std::optional<int> first_rank_where(bool holds);
  void broadcast(void* data, std::size_t bytes, int root = 0);
  std::string broadcast(std::string bytes, int root = 0);

  /// Lets sums on the GPUs go through NCCL. If they cannot, they go through the hosts.
  void connect(Backend& backend);
  /// The sum of float32 or float64 values over the ranks. It uses up `own`, a new tensor.
  Tensor sum(const Tensor& own);
  /// The same, but the result, which may lie on the host, is not ready until `finish_sums`.
  Tensor start_sum(const Tensor& own);
  void advance_sums();
  void finish_sums();

 private:
  Tensor exchange(const Tensor& own, bool at_once);
  void report(const std::string& error);
  std::optional<std::string> first_error(const std::function<void()>& action);

  Communicator& communicator_;
  /// Held by the thread that is inside `together`.
  std::recursive_mutex mutex_;
  int depth_ = 0;
  /// Whether the last meeting failed, so that the others know of the error under way.
  bool all_have_heard_ = false;
  std::string own_error_;
  std::vector<std::weak_ptr<RandomStream>> aligned_;
  Backend* connected_ = nullptr;
  std::unique_ptr<DeviceGroup> group_;
  bool group_is_busy_ = false;
};

/// Whether this process logs and writes files: it is rank 0, or works alone.
bool is_chief();
/// `Job::write_once`, or with no job just `write`.
void write_once(const std::function<void()>& write);

}  // namespace cornu::internal
