#pragma once

#include <functional>
#include <utility>

#include <cornu/layers/layer.h>

namespace cornu::internal {

/// While it is the innermost on its thread, it hears of each layer call there, as the call ends.
class CallWatcher {
 public:
  using Listener = std::function<void(const Layer&, const Tensors& inputs, const Tensors& results)>;

  explicit CallWatcher(Listener listener)
      : listener_(std::move(listener)), outer_(std::exchange(innermost_, this)) {}
  CallWatcher(const CallWatcher&) = delete;
  CallWatcher& operator=(const CallWatcher&) = delete;
  ~CallWatcher() { innermost_ = outer_; }

  static void tell(const Layer& layer, const Tensors& inputs, const Tensors& results) {
    if (innermost_ != nullptr) innermost_->listener_(layer, inputs, results);
  }

 private:
  static inline thread_local CallWatcher* innermost_ = nullptr;

  Listener listener_;
  CallWatcher* outer_;
};

}  // namespace cornu::internal
