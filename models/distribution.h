#pragma once

#include <optional>

namespace cornu {

/// The processes that `mpirun` started, each of which holds the whole model and takes a part of
/// every batch. Making the first one joins them, so all must. With no MPI it is an error.
class DataParallel {
 public:
  explicit DataParallel();

  /// How many there are: 1 in a program that was started by itself.
  int num_processes() const { return num_processes_; }
  /// This one's rank, from 0.
  int process_id() const { return process_id_; }

 private:
  int num_processes_;
  int process_id_;
};

/// From now on `fit`, `evaluate`, `train_on_batch` and `test_on_batch` share each batch out, and
/// give what one process would. Rank 0 alone logs and saves. `{}` lets each work alone again.
void set_distribution(const std::optional<DataParallel>& value);
/// What `set_distribution` was last given.
std::optional<DataParallel> distribution();

}  // namespace cornu
