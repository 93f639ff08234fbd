#include <cornu/framework/tensor.h>

#include <utility>

#include <cornu/framework/internal/backends.h>
#include <cornu/framework/internal/broadcast.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/op.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/framework/internal/private_ops.h>
#include <cornu/framework/internal/step/trace.h>
#include <cornu/framework/internal/string_codes.h>
#include <cornu/framework/internal/symbolic_mask.h>
#include <cornu/framework/internal/transfer.h>
#include <cornu/framework/ops/creation.h>
#include <cornu/framework/ops/indexing.h>

namespace cornu {

using namespace internal;

namespace {

bool may_overlap(const Tensor& a, const Tensor& b) {
  const auto &first = impl(a).storage, &second = impl(b).storage;
  return first && second && (first == second || first->borrowed || second->borrowed);
}

View view_to_read(const Tensor& tensor) {
  StepTrace::refuse("reads tensor values on the host");
  note_host_read(tensor);
  return view_of(tensor);
}

}  // namespace

void detail::refuse_ragged(int axis, std::int64_t expected, std::int64_t found) {
  fail<ShapeError>(
      "A tensor's rows must be equally long, but axis {} has both {} and {} items. Pad the short "
      "ones.",
      axis, expected, found);
}

void detail::refuse_unsigned(std::uint64_t value) {
  fail("A tensor holds unsigned 64-bit values as int64, which {} does not fit.", value);
}

void internal::check_wrappable(const void* data, DType dtype, const Shape& shape) {
  if (dtype == DType::string) fail<DTypeError>("A pointer cannot give strings. Use string_tensor.");
  const std::int64_t count = shape.count();
  if (count < 0)
    fail<ShapeError>("A tensor's sizes must be 0 or more, but the shape is {}.", shape);
  if (data == nullptr && count > 0) fail("The pointer for a tensor of shape {} is null.", shape);
  if ((reinterpret_cast<std::uintptr_t>(data) & (size_of(dtype) - 1)) != 0) {
    fail("The pointer for a {} tensor must be aligned to {} bytes.", dtype, size_of(dtype));
  }
}

Tensor Tensor::wrap(void* data, DType dtype, const Shape& shape, const OptionalShape& strides) {
  check_wrappable(data, dtype, shape);
  if (strides && strides->rank() != shape.rank()) {
    fail<ShapeError>("The shape {} needs {} strides, but got {}.", shape, shape.rank(),
                     strides->rank());
  }
  Tensor tensor = placeholder(shape, dtype);
  if (strides) tensor.impl_->layout.strides = *strides;
  tensor.impl_->storage = std::make_shared<Storage>(host_backend(), data);
  return tensor;
}

Tensor Tensor::from_pointer(const void* data, DType dtype, const Shape& shape,
                            const OptionalShape& strides) {
  const ContextScope literal(&ThreadContext::recording, nullptr);
  return copy(wrap(const_cast<void*>(data), dtype, shape, strides));  // It is only read.
}

Tensor Tensor::from_values(const void* data, DType dtype, const Shape& found,
                           const std::optional<Shape>& wanted) {
  if (wanted && wanted->count() != found.count()) {
    fail<ShapeError>("A tensor of shape {} cannot be made of {} values.", *wanted, found.count());
  }
  return from_pointer(data, dtype, wanted.value_or(found)).to(literal_device());
}

bool Tensor::defined() const { return impl_ && impl_->defined; }
const Shape& Tensor::shape() const { return impl(*this).layout.shape; }
const Shape& Tensor::strides() const { return impl(*this).layout.strides; }
DType Tensor::dtype() const { return impl(*this).dtype; }
Device Tensor::device() const { return backend_of(*this).device(); }
bool Tensor::is_contiguous() const { return internal::is_contiguous(shape(), strides()); }
bool Tensor::is_symbolic() const { return impl_ && impl_->symbol; }

Tensor Tensor::operator[](const Index& index) const { return get_item(*this, {&index, 1}); }

Tensor Tensor::operator[](std::initializer_list<Index> indices) const {
  return get_item(*this, {indices.begin(), indices.size()});
}

Tensor Tensor::element(const Shape& position) const {
  if (position.rank() != rank()) {
    fail<IndexError>("at needs {} positions for a tensor of shape {}, but got {}.", rank(), shape(),
                     position.rank());
  }
  return get_item(*this, std::vector<Index>(position.begin(), position.end()));
}

std::size_t Tensor::readable_size() const {
  view_to_read(*this);  // Refuses a tensor with no values.
  return size();
}

void Tensor::read(void* destination, DType dtype, std::int64_t count) const {
  const View source = view_to_read(*this);
  if (size() != count) {
    fail<ShapeError>(
        "item needs a tensor of one element, but the shape is {}. Use at or to_vector.", shape());
  }
  if (count == 0) return;
  if (&backend_of(*this) != &host_backend()) {
    return untracked_view(*this, impl_->layout).to(Device()).read(destination, dtype, count);
  }
  host_backend().copy(source, {destination, dtype, shape(), row_major(shape())});
}

const void* Tensor::host_pointer(DType dtype) const {
  const View view = view_to_read(*this);
  if (dtype != view.dtype)
    fail<DTypeError>("data was asked for {}, but the tensor holds {}. Use cast or to_vector.",
                     dtype, view.dtype);
  if (!is_contiguous()) fail<StateError>("data needs a contiguous tensor. Use clone or to_vector.");
  if (device() == Device() || size() == 0) return view.data;
  return view.host != nullptr ? view.host : downloaded(*this);
}

void Tensor::assign(const Tensor& value) const {
  require_writable("assign", *this);
  if (StepTrace::refuse(StepTrace::kOverwrites)) return;
  if (!broadcasts_to(value.shape(), shape())) {
    fail<ShapeError>("assign cannot broadcast a value of shape {} to {}.", value.shape(), shape());
  }
  if (is_tracked(value)) {
    fail<StateError>(
        "assign would lose the gradient of its value. Use slice_update, stack or concatenate; or "
        "stop_gradient, if that is meant.");
  }
  if (is_string(*this) || is_string(value)) return assign_strings(*this, value);
  if (is_placeholder(value) && !value.is_symbolic()) return;  // Only shapes are being worked out.
  const Tensor source = (may_overlap(value, *this) ? copy(value) : value).to(device());
  const View from = broadcast_view(source, shape());
  if (size() > 0) backend_of(*this).copy(from, view_for_update(*this));
}

void Tensor::assign(Scalar value) const {
  require_writable("assign", *this);
  if (StepTrace::refuse(StepTrace::kOverwrites)) return;
  if (size() != 0) backend_of(*this).fill(value, view_for_update(*this));
}

Tensor Tensor::clone() const { return copy(*this); }

Tensor Tensor::mask() const { return impl(*this).mask; }

Tensor Tensor::with_mask(const Tensor& mask) const {
  if (is_symbolic() || mask.is_symbolic()) return internal::with_mask_node(*this, mask);
  if (mask.defined() && (mask.rank() > rank() || mask.shape() != shape().sub(0, mask.rank()))) {
    fail<ShapeError>("A mask must have the leading sizes of its tensor, which is {}, but is {}.",
                     shape(), mask.shape());
  }
  Tensor result = alias(*this);
  if (mask.defined()) result.impl_->mask = cast(mask, DType::bool_);
  return result;
}

}  // namespace cornu
