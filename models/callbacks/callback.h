#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <cornu/framework/object.h>
#include <cornu/framework/tensors.h>
#include <cornu/models/training/history.h>

namespace cornu {

class Model;

namespace internal {
class CallbackList;
}

/// The running means after a batch. They are worked out on first use, which waits for the device.
/// They last for one call of a hook: to keep them, copy them into a Logs.
class BatchLogs {
 public:
  BatchLogs(const BatchLogs&) = delete;
  BatchLogs& operator=(const BatchLogs&) = delete;
  ~BatchLogs() = default;

  ///@{
  /// All of them.
  const Logs& get() const;
  operator const Logs&() const { return get(); }
  ///@}
  /// An unknown name is an error that lists the known ones.
  double operator[](std::string_view name) const { return get()[name]; }

 private:
  friend internal::CallbackList;
  explicit BatchLogs(const Model& model) : model_(&model) {}

  const Model* model_;
  mutable std::optional<Logs> logs_;
};

/// What `fit`, `evaluate` or `predict` was asked to do.
struct CallbackParams {
  std::int64_t epochs = 1;
  /// The number of batches in an epoch, if that is known.
  std::optional<std::int64_t> steps = {};
  int verbose = 0;
};

/// What a callback must remember for training to resume exactly.
struct CallbackState {
  Config values = {};
  Tensors tensors = {};
};

/// Hears how a loop is getting on; derive from `CallbackOf<YourCallback>`. Copying one shares it,
/// so whatever changes is held in a `Shared`. Epochs and batches count from 0.
class Callback : public Object {
 public:
  static constexpr Family kFamily{"callback", "keras.callbacks"};

  /// Runs as `fit` starts, once the data has been checked.
  virtual void on_train_begin() const {}
  /// `logs` are those of the last epoch. It is not called if training ends with an exception.
  virtual void on_train_end(const Logs& /*logs*/) const {}
  /// It is not called again for an epoch that is resumed in the middle.
  virtual void on_epoch_begin(std::int64_t /*epoch*/) const {}
  /// What it sets in `logs` reaches the later callbacks and the History.
  virtual void on_epoch_end(std::int64_t /*epoch*/, Logs& /*logs*/) const {}
  virtual void on_train_batch_begin(std::int64_t /*batch*/) const {}
  virtual void on_train_batch_end(std::int64_t /*batch*/, const BatchLogs& /*logs*/) const {}

  ///@{
  /// For `evaluate`, and for validation.
  virtual void on_test_begin() const {}
  virtual void on_test_end(const Logs& /*logs*/) const {}
  virtual void on_test_batch_begin(std::int64_t /*batch*/) const {}
  virtual void on_test_batch_end(std::int64_t /*batch*/, const BatchLogs& /*logs*/) const {}
  ///@}

  ///@{
  /// For `predict`.
  virtual void on_predict_begin() const {}
  virtual void on_predict_end() const {}
  virtual void on_predict_batch_begin(std::int64_t /*batch*/) const {}
  virtual void on_predict_batch_end(std::int64_t /*batch*/, const Tensors& /*outputs*/) const {}
  ///@}

  /// BackupAndRestore keeps this, and hands it to `load_state` after `on_train_begin`.
  virtual CallbackState save_state() const { return {}; }
  /// Takes up what `save_state` gave in the run that is being resumed.
  virtual void load_state(const CallbackState& /*state*/) const {}

 protected:
  Callback() = default;

  /// The model of the loop that is using the callback. Outside a loop, this is an error.
  const Model& model() const;
  /// What that loop was asked to do.
  const CallbackParams& params() const;
  /// The epoch in progress, in `fit`.
  std::int64_t current_epoch() const;
  /// Writes a line to standard error, clear of the progress bar.
  void print(std::string_view line) const;

 private:
  friend internal::CallbackList;
  Shared<const internal::CallbackList*> list_;
};

/// The base of a concrete callback. It supplies sharing, and refuses slicing.
template <class Derived>
using CallbackOf = Implements<Derived, Callback>;

/// Any callback.
using AnyCallback = Handle<Callback>;

}  // namespace cornu
