#include <cornu/layers/input.h>

#include <algorithm>

#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>
#include <cornu/layers/internal/node.h>

namespace cornu {

Tensor Input(const Shape& shape, const InputOptions& options) {
  return InputLayer(shape, options).symbol();
}

Tensor Input(const Shape& shape, DType dtype) { return Input(shape, {.dtype = dtype}); }

InputLayer::InputLayer(const Shape& shape, const InputOptions& options)
    : LayerOf(LayerOptions{.name = options.name}),
      batch_shape_(shape.inserted(0, options.batch_size.value_or(kAnySize))),
      dtype_(options.dtype) {
  check_options();
}

Tensor InputLayer::symbol() const {
  return internal::symbols_for({*this, {}, {}, {{batch_shape_, dtype_}}}).front();
}

// Keras gives this layer no `trainable`, and a `dtype` that is its tensor's, not a policy.
void InputLayer::describe_family(Fields& fields) {
  internal::describe_name(*this, fields);
  internal::LayerAccess::state(*this).built = true;
}

void InputLayer::describe(Fields& fields) {
  fields.required("batch_shape", batch_shape_);
  const bool valid = std::all_of(batch_shape_.begin(), batch_shape_.end(),
                                 [](std::int64_t size) { return size >= kAnySize; });
  fields.check(valid && batch_shape_.rank() > 0, "batch_shape",
               "a batch axis and more, each of size 0 or more or kAnySize",
               ConfigCodec<Shape>::write(batch_shape_));
  std::string dtype = to_string(dtype_);
  fields.option("dtype", dtype);
  // Keras's other integer types are held in the next one that cornu has.
  if (dtype == "int8" || dtype == "int16" || dtype == "uint16") dtype = "int32";
  if (dtype == "uint32" || dtype == "uint64") dtype = "int64";
  dtype_ = parse_dtype(dtype);
  fields.fixed("sparse", false);
  fields.fixed("ragged", false);
  fields.fixed("optional", false);
}

}  // namespace cornu
