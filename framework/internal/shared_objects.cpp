#include <cornu/framework/internal/shared_objects.h>

#include <utility>

#include <cornu/framework/internal/copy_scope.h>

namespace cornu::internal {

namespace {
thread_local SharedObjects* current = nullptr;
}

SharedObjects::SharedObjects(Identify identify)
    : outer_(current), copying_(CopyScope::active()), identify_(std::move(identify)) {
  if (outer_ == nullptr || outer_->copying_ != copying_) current = this;
}

SharedObjects::~SharedObjects() { current = outer_; }

void SharedObjects::mark(const Object& object, Config& saved) {
  if (current == nullptr || !current->identify_ || current->copying_ != CopyScope::active()) return;
  if (const std::int64_t id = current->identify_(object); id != 0) saved.set(kKey, id);
}

std::shared_ptr<const Object>* SharedObjects::slot_for(const Config& saved) {
  const Config* id = saved.find(kKey);
  if (id == nullptr || current == nullptr || current->copying_ != CopyScope::active())
    return nullptr;
  return &current->loaded_[to_string(*id)];
}

}  // namespace cornu::internal
