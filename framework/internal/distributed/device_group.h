#pragma once

#include <memory>
#include <string>

#include <cornu/framework/internal/view.h>

namespace cornu::internal {

/// The GPUs of a job, one for each rank, which add up their memory without the hosts.
class DeviceGroup {
 public:
  virtual ~DeviceGroup() = default;

  /// Replaces contiguous float32 or float64 values by their sum over the ranks, beside the work
  /// that the backend is given next. They must be left alone, and alive, until `finish_sums`.
  virtual void start_sum(const View& values) = 0;
  /// The backend's later work comes after the sums. The host does not wait.
  virtual void finish_sums() = 0;
};

/// A second base of a Backend whose devices can form groups. Each method throws DeviceError.
class DeviceGroups {
 public:
  virtual ~DeviceGroups() = default;

  /// Loads the library that the other two need.
  virtual void prepare_groups() = 0;
  /// One rank makes it, for all to join by.
  virtual std::string new_group_id() = 0;
  /// Waits for all `size` ranks.
  virtual std::unique_ptr<DeviceGroup> join_group(const std::string& id, int rank, int size) = 0;
};

}  // namespace cornu::internal
