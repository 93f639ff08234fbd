#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include <cornu/models/model.h>

namespace cornu::internal {

class FitLoop;
class Progress;

/// The callbacks of one loop. While it lives, they can see the loop's model and settings.
class CallbackList {
 public:
  struct Context {
    const Model* model = nullptr;
    CallbackParams params = {};
    Progress* progress = nullptr;
    /// Null in `evaluate` and `predict`.
    FitLoop* loop = nullptr;
  };

  CallbackList(std::vector<AnyCallback> callbacks, const Context& context);
  CallbackList(const CallbackList&) = delete;
  CallbackList& operator=(const CallbackList&) = delete;
  ~CallbackList();

  /// That of the loop which is using `callback`. With none, it is an error.
  static const Context& context_of(const Callback& callback);
  /// The same, for a loop that must be `fit`.
  static FitLoop& loop_of(const Callback& callback);

  const std::vector<AnyCallback>& callbacks() const { return callbacks_; }
  BatchLogs batch_logs() const { return BatchLogs(*context_.model); }

  /// Calls `hook` on each callback in turn.
  template <class Hook, class... Args>
  void notify(Hook hook, Args&&... args) const {
    for (const AnyCallback& callback : callbacks_) ((*callback).*hook)(args...);
  }

 private:
  std::vector<AnyCallback> callbacks_;
  Context context_;
  /// What each callback belonged to before: a hook may run a loop of its own.
  std::vector<const CallbackList*> outer_;
};

}  // namespace cornu::internal
