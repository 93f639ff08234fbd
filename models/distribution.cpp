#include <cornu/models/distribution.h>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <mutex>
#include <vector>

#include <cornu/framework/device.h>
#include <cornu/framework/internal/distributed/communicator.h>
#include <cornu/framework/internal/distributed/job.h>
#include <cornu/framework/internal/message.h>

namespace cornu {

using namespace internal;

namespace {

/// Where a rank runs.
struct Seat {
  int machine = 0;
  cpu_set_t cores = {};
};

/// The job that this process belongs to. It is never destroyed.
class Membership {
 public:
  static Membership& get() {
    static auto* const membership = new Membership(open_communicator());
    return *membership;
  }

  Job& job() { return job_; }

  /// Keeps the ranks of one machine off each other's cores and GPUs.
  void take_own_share() {
    std::call_once(shared_, [&] {
      share_cores();
      share_gpus();
    });
  }

 private:
  explicit Membership(Communicator& communicator)
      : job_(communicator), seats_(communicator.size()), process_(getpid()) {
    Seat own{communicator.machine()};
    if (sched_getaffinity(0, sizeof own.cores, &own.cores) != 0) CPU_ZERO(&own.cores);
    communicator.all_gather(&own, sizeof own, seats_.data());
    // So that the ranks make the same weights, and the same data, with no seed.
    job_.align(Meeting::start);
    if (std::atexit(leave) != 0) fail<StateError>("Cannot arrange to leave the job at exit.");
  }

  static void leave() {
    if (getpid() != get().process_) return;  // A forked child is no rank.
    Job::set_active(nullptr);
    get().job_.leave();
  }

  void share_cores() const {
    const Seat& own = seats_[job_.rank()];
    if (std::getenv("CORNU_NUM_THREADS") != nullptr) return;
    const int threads = num_threads();
    set_num_threads(0);
    if (threads != num_threads()) return set_num_threads(threads);  // The program chose them.
    const auto rivals = std::count_if(seats_.begin(), seats_.end(), [&](const Seat& other) {
      cpu_set_t common;
      CPU_AND(&common, &own.cores, &other.cores);
      return other.machine == own.machine && CPU_COUNT(&common) > 0;
    });
    set_num_threads(std::max(threads / std::max(static_cast<int>(rivals), 1), 1));
  }

  void share_gpus() const {
    if (default_device() != Device("cuda:0")) return;
    std::vector<DeviceInfo> gpus = list_devices();
    std::erase_if(gpus, [](const DeviceInfo& info) {
      return info.device.kind() != DeviceKind::cuda || !info.available;
    });
    const int machine = seats_[job_.rank()].machine;
    const auto before = std::count_if(seats_.begin(), seats_.begin() + job_.rank(),
                                      [&](const Seat& other) { return other.machine == machine; });
    if (!gpus.empty()) set_default_device(gpus[before % std::ssize(gpus)].device);
  }

  Job job_;
  std::vector<Seat> seats_;
  pid_t process_;
  std::once_flag shared_;
};

std::atomic<bool> is_set = false;

}  // namespace

DataParallel::DataParallel()
    : num_processes_(Membership::get().job().size()), process_id_(Membership::get().job().rank()) {}

void set_distribution(const std::optional<DataParallel>& value) {
  const bool has_company = value && value->num_processes() > 1;
  if (has_company) Membership::get().take_own_share();
  Job::set_active(has_company ? &Membership::get().job() : nullptr);
  is_set = value.has_value();
}

std::optional<DataParallel> distribution() {
  return is_set ? std::optional(DataParallel()) : std::nullopt;
}

}  // namespace cornu
