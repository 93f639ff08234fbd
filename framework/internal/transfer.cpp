#include <cornu/framework/internal/transfer.h>

#include <atomic>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/profiling.h>
#include <cornu/framework/ops/creation.h>

namespace cornu {

using namespace internal;

namespace {

std::atomic<const Backend*> literal_backend = nullptr;

class TransferOp : public Op {
 public:
  explicit TransferOp(Device source) : source_(source) {}
  std::string_view name() const override { return "to"; }
  Tensors gradient(const Backward& call) const override { return call.gradient().to(source_); }

 private:
  Device source_;
};

Tensor upload(const Tensor& x, Backend& target) {
  // Ids, labels and masks are checked on the host, so they keep a copy there that nothing can
  // change.
  const bool keeps_twin = !is_floating(x.dtype());
  const Tensor dense = keeps_twin ? copy(x) : contiguous(x);
  Tensor moved = uninitialized(x.shape(), x.dtype(), target);
  if (x.size() > 0)
    target.upload(view_of(dense).data, view_of(moved).data, x.size() * size_of(x.dtype()));
  if (keeps_twin) impl(moved).storage->host_twin = impl(dense).storage;
  return moved;
}

Tensor download(const Tensor& x) {
  if (const View view = view_of(x); view.host != nullptr) {
    return Tensor::from_pointer(view.host, view.dtype, view.shape, view.strides);
  }
  Tensor moved = uninitialized(x.shape(), x.dtype(), host_backend());
  if (x.size() > 0)
    backend_of(x).download(view_of(contiguous(x)).data, view_of(moved).data,
                           x.size() * size_of(x.dtype()));
  return moved;
}

}  // namespace

Tensor Tensor::to(const Device& device) const {
  Backend &source = backend_of(*this), &target = backend_for(device), &host = host_backend();
  if (&source == &target || is_placeholder(*this) || dtype() == DType::string) return *this;

  ProfileSpan span;
  if (profiling()) span.open_op("to", &target != &host ? target : source);
  abandon_plan("moves tensors between devices");
  const Tensor plain = untracked_view(*this, impl_->layout);
  Tensor moved = &source == &host ? plain : download(plain);
  if (&target != &host) moved = upload(moved, target);
  if (is_tracked(*this)) record(std::make_shared<TransferOp>(source.device()), *this, moved);
  moved.impl_->mask = impl_->mask;
  return moved;
}

const void* internal::downloaded(const Tensor& tensor) {
  // The whole storage, so that one copy serves every view of it.
  Storage& storage = *impl(tensor).storage;
  const PackedCache::Key key = {-1};
  const std::uint64_t version = storage.version;
  std::shared_ptr<const void> kept = storage.cache.find(version, key);
  if (!kept) {
    const auto bytes = std::make_shared<Storage>(host_backend(), storage.bytes);
    storage.backend->download(storage.data, bytes->data, storage.bytes);
    kept = std::shared_ptr<const void>(bytes, bytes->data);
    storage.cache.insert(version, key, kept);
  }
  return static_cast<const std::byte*>(kept.get()) +
         impl(tensor).layout.offset * size_of(tensor.dtype());
}

Device internal::literal_device() {
  const Backend* backend = literal_backend;
  return backend != nullptr ? backend->device() : Device();
}

void internal::set_literal_device(const Device& device) { literal_backend = &backend_for(device); }

}  // namespace cornu
