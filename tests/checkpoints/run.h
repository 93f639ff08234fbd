#pragma once

#include <cornu/models/callbacks/checkpoints.h>
#include <cornu/models/model.h>

namespace cornu::test {

/// The run that the backups in files/ were taken from. It must not change.
inline FitOptions backed_up_run(const std::string& backup) {
  return {.batch_size = 2,
          .epochs = 3,
          .verbose = 0,
          .callbacks = {BackupAndRestore(backup, {.save_freq = 1})}};
}

}  // namespace cornu::test
