#include <cornu/models/callbacks/callback.h>

#include <iostream>
#include <utility>

#include <cornu/framework/internal/distributed/job.h>
#include <cornu/framework/internal/message.h>
#include <cornu/models/callbacks/internal/callback_list.h>
#include <cornu/models/training/internal/compilation.h>
#include <cornu/models/training/internal/fit_loop.h>
#include <cornu/models/training/internal/progress.h>

namespace cornu {

using internal::CallbackList;

CallbackList::CallbackList(std::vector<AnyCallback> callbacks, const Context& context)
    : callbacks_(std::move(callbacks)), context_(context) {
  for (const AnyCallback& callback : callbacks_) {
    if (!callback.has_value()) fail("One of the callbacks is empty. Leave it out.");
  }
  outer_.reserve(callbacks_.size());
  for (const AnyCallback& callback : callbacks_) {
    outer_.push_back(std::exchange(*callback->list_, this));
  }
}

CallbackList::~CallbackList() {
  // Backwards, in case one is listed twice.
  for (std::size_t i = callbacks_.size(); i-- > 0;) *callbacks_[i]->list_ = outer_[i];
}

const CallbackList::Context& CallbackList::context_of(const Callback& callback) {
  if (*callback.list_ == nullptr) {
    fail<StateError>("{} has no model except while fit, evaluate or predict is using it.",
                     callback.class_name());
  }
  return (*callback.list_)->context_;
}

internal::FitLoop& CallbackList::loop_of(const Callback& callback) {
  FitLoop* loop = context_of(callback).loop;
  if (loop == nullptr) fail<StateError>("{} knows of epochs only in fit.", callback.class_name());
  return *loop;
}

const Logs& BatchLogs::get() const {
  if (!logs_) logs_ = internal::compilation_of(*model_, "fit").logs();
  return *logs_;
}

const Model& Callback::model() const { return *CallbackList::context_of(*this).model; }

const CallbackParams& Callback::params() const { return CallbackList::context_of(*this).params; }

std::int64_t Callback::current_epoch() const { return CallbackList::loop_of(*this).epoch(); }

void Callback::print(std::string_view line) const {
  if (internal::Progress* progress = CallbackList::context_of(*this).progress) {
    progress->say(line);
  } else if (internal::is_chief()) {
    std::cerr << line << '\n';
  }
}

}  // namespace cornu
