#pragma once

namespace cornu::internal {

/// Drops this thread's messages while it lives, for work that will be done again.
class MutedLog {
 public:
  MutedLog();
  MutedLog(const MutedLog&) = delete;
  MutedLog& operator=(const MutedLog&) = delete;
  ~MutedLog();
};

}  // namespace cornu::internal
