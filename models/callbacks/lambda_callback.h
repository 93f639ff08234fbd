#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include <cornu/models/callbacks/callback.h>

namespace cornu {

/// The hooks of a LambdaCallback. Any may be left out.
struct LambdaCallbackOptions {
  std::function<void(std::int64_t epoch)> on_epoch_begin = {};
  std::function<void(std::int64_t epoch, Logs& logs)> on_epoch_end = {};
  std::function<void()> on_train_begin = {};
  std::function<void(const Logs& logs)> on_train_end = {};
  std::function<void(std::int64_t batch)> on_train_batch_begin = {};
  std::function<void(std::int64_t batch, const BatchLogs& logs)> on_train_batch_end = {};
};

/// A callback made of functions.
class LambdaCallback : public CallbackOf<LambdaCallback> {
 public:
  explicit LambdaCallback(LambdaCallbackOptions hooks) : hooks_(std::move(hooks)) {}

  void on_epoch_begin(std::int64_t epoch) const override {
    if (hooks_->on_epoch_begin) hooks_->on_epoch_begin(epoch);
  }
  void on_epoch_end(std::int64_t epoch, Logs& logs) const override {
    if (hooks_->on_epoch_end) hooks_->on_epoch_end(epoch, logs);
  }
  void on_train_begin() const override {
    if (hooks_->on_train_begin) hooks_->on_train_begin();
  }
  void on_train_end(const Logs& logs) const override {
    if (hooks_->on_train_end) hooks_->on_train_end(logs);
  }
  void on_train_batch_begin(std::int64_t batch) const override {
    if (hooks_->on_train_batch_begin) hooks_->on_train_batch_begin(batch);
  }
  void on_train_batch_end(std::int64_t batch, const BatchLogs& logs) const override {
    if (hooks_->on_train_batch_end) hooks_->on_train_batch_end(batch, logs);
  }

 private:
  Shared<LambdaCallbackOptions> hooks_;
};

}  // namespace cornu
