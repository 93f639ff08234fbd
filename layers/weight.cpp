#include <cornu/layers/weight.h>

#include <utility>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/ops/arithmetic.h>
#include <cornu/layers/internal/layer_access.h>

namespace cornu {

using namespace internal;

struct Weight::Info {
  std::string name, path;
  bool trainable = true;
  AnyRegularizer regularizer;
  AnyConstraint constraint;
};

namespace {

Tensor empty_slot() {
  auto slot = std::make_shared<TensorImpl>();
  slot->defined = false;
  return TensorAccess::make(std::move(slot));
}

}  // namespace

Weight::Weight() : Tensor(empty_slot()), info_(std::make_shared<Info>()) {}

Weight::Weight(const Tensor& value, std::string name, bool trainable) : Weight() {
  WeightAccess::set(*this, stop_gradient(value).clone());
  std::string path = name;
  WeightAccess::describe(*this, std::move(name), std::move(path), trainable);
}

const std::string& Weight::name() const { return info_->name; }
const std::string& Weight::path() const { return info_->path; }
bool Weight::trainable() const { return info_->trainable; }
void Weight::set_trainable(bool trainable) const { info_->trainable = trainable; }
const AnyRegularizer& Weight::regularizer() const { return info_->regularizer; }
const AnyConstraint& Weight::constraint() const { return info_->constraint; }

void Weight::assign(const Tensor& value) const {
  if (value.shape() != shape()) {
    fail<ShapeError>("The weight \"{}\" has the shape {}, so it cannot take a value of shape {}.",
                     path(), shape(), value.shape());
  }
  Tensor::assign(stop_gradient(value));
}

const Weight& Weight::operator+=(const Operand& value) const {
  assign(*this + value);
  return *this;
}

const Weight& Weight::operator-=(const Operand& value) const {
  assign(*this - value);
  return *this;
}

const Weight& Weight::operator*=(const Operand& value) const {
  assign(*this * value);
  return *this;
}

const Weight& Weight::operator/=(const Operand& value) const {
  assign(*this / value);
  return *this;
}

void WeightAccess::set(const Weight& slot, const Tensor& value) {
  const TensorImpl& source = impl(value);
  TensorImpl& target = TensorAccess::slot(slot);
  // Whatever was made from the old values, such as a plan, is out of date.
  if (target.storage && target.storage != source.storage) ++target.storage->version;
  target.dtype = source.dtype;
  target.layout = source.layout;
  target.storage = source.storage;
  if (target.storage) target.storage->holds_weight = true;
  target.defined = true;
}

void WeightAccess::move(const Weight& slot, const Device& device) {
  if (slot.device() != device) set(slot, stop_gradient(slot).to(device));
}

void WeightAccess::describe(const Weight& slot, std::string name, std::string path,
                            bool trainable) {
  slot.info_->name = std::move(name);
  slot.info_->path = std::move(path);
  slot.info_->trainable = trainable;
}

void WeightAccess::set_rules(const Weight& slot, const WeightOptions& options) {
  slot.info_->regularizer = options.regularizer;
  slot.info_->constraint = options.constraint;
}

namespace {
thread_local int deferring_scopes = 0;
}

DeferredWeights::DeferredWeights() { ++deferring_scopes; }
DeferredWeights::~DeferredWeights() { --deferring_scopes; }
bool DeferredWeights::active() { return deferring_scopes > 0; }

}  // namespace cornu
