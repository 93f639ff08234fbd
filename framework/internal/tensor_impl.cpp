#include <cornu/framework/internal/tensor_impl.h>

#include <algorithm>
#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/budget.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plan/recording.h>

namespace cornu::internal {

namespace {

std::atomic<std::uint64_t> next_id = 1;

std::shared_ptr<TensorImpl> dense_impl(const Shape& shape, DType dtype) {
  auto made = std::make_shared<TensorImpl>();
  made->dtype = dtype;
  made->layout = {shape, row_major(shape), 0};
  return made;
}

}  // namespace

Storage::Storage(Backend& owner, std::size_t size)
    : backend(&owner), data(size > 0 ? owner.allocate(size) : nullptr), bytes(size) {}

Storage::~Storage() {
  if (bytes > 0) backend->release(data, bytes);
}

TensorImpl::TensorImpl() : id(next_id.fetch_add(1, std::memory_order_relaxed)) {
  spend(Cost::operations);
}

TensorImpl& TensorAccess::impl(const Tensor& tensor) {
  if (!tensor.impl_) fail<StateError>("A tensor is undefined: it was never given a value.");
  if (!tensor.impl_->defined) {
    fail<StateError>(
        "A weight has no value yet. Pass it to add_weight in build, and build the layer by calling "
        "it.");
  }
  return *tensor.impl_;
}

Tensor TensorAccess::make(std::shared_ptr<TensorImpl> impl) {
  Tensor tensor;
  tensor.impl_ = std::move(impl);
  return tensor;
}

Tensor uninitialized(const Shape& shape, DType dtype, Backend& backend) {
  const std::int64_t count = shape.count();
  if (count < 0)
    fail<ShapeError>("A tensor's sizes must be 0 or more, but the shape is {}.", shape);
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(count, size_of(dtype), &bytes)) {
    fail<OutOfMemoryError>("A {} tensor of shape {} is larger than any memory.", dtype, shape);
  }
  spend(Cost::bytes, bytes);
  auto made = dense_impl(shape, dtype);
  const bool strings = dtype == DType::string;
  made->storage = std::make_shared<Storage>(strings ? host_backend() : backend,
                                            static_cast<std::size_t>(bytes));
  if (Recording* recording = thread_context().recording) recording->add_result(*made->storage);
  // Unset codes could point anywhere. These stand for empty strings.
  if (strings) std::fill_n(static_cast<std::int64_t*>(made->storage->data), count, 0);
  return TensorAccess::make(std::move(made));
}

Tensor placeholder(const Shape& shape, DType dtype) {
  // No memory bounds its sizes, and ops must be able to add and multiply them as they do others.
  if (shape.count() > std::int64_t{1} << 61)
    fail<ShapeError>("The shape {} has too many elements for 64 bits to address.", shape);
  return TensorAccess::make(dense_impl(shape, dtype));
}

Tensor untracked_view(const Tensor& base, const Layout& layout) {
  auto made = std::make_shared<TensorImpl>();
  made->dtype = impl(base).dtype;
  made->autocast = impl(base).autocast;
  made->layout = layout;
  made->storage = impl(base).storage;
  return TensorAccess::make(std::move(made));
}

Backend& backend_of(const Tensor& tensor) {
  const Storage* storage = impl(tensor).storage.get();
  return storage != nullptr ? *storage->backend : current_backend();
}

std::uint64_t version_of(const Tensor& tensor) {
  const Storage* storage = impl(tensor).storage.get();
  return storage != nullptr ? storage->version.load() : 0;
}

View view_of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  const TensorImpl& source = impl(tensor);
  if (!source.storage) {
    fail<StateError>(
        "A tensor of shape {} has no values, as it stands for data to come while a model is being "
        "put together. Use ops on it, and read values only from real data.",
        source.layout.shape);
  }
  if (source.dtype == DType::string) {
    fail<DTypeError>(
        "Numbers are needed here, but the tensor holds strings. Read them with to_strings, or turn "
        "them into numbers with TextVectorization or StringLookup.");
  }
  Storage& storage = *source.storage;
  const auto first_in = [&](const Storage& block) {
    auto* bytes = static_cast<std::byte*>(block.data);
    if (bytes == nullptr) return bytes;
    return bytes + source.layout.offset * static_cast<std::int64_t>(size_of(source.dtype));
  };
  const std::uint64_t version = storage.version;
  return {first_in(storage),
          source.dtype,
          source.layout.shape,
          source.layout.strides,
          storage.borrowed ? nullptr : &storage.cache,
          version,
          storage.host_twin && version == 0 ? first_in(*storage.host_twin) : nullptr,
          &storage};
}

View view_for_update(const Tensor& tensor) {
  View view = view_of(tensor);
  if (tensor.defined()) view.version = ++impl(tensor).storage->version;
  view.host = nullptr;
  return view;
}

View view_as(const Tensor& tensor, const Shape& shape) {
  View view = view_of(tensor);
  view.shape = shape;
  view.strides = row_major(shape);
  return view;
}

}  // namespace cornu::internal
