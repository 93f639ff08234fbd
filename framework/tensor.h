#pragma once

#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cornu/framework/device.h>
#include <cornu/framework/dtype.h>
#include <cornu/framework/host_data.h>
#include <cornu/framework/index.h>
#include <cornu/framework/shape.h>

namespace cornu {

namespace internal {
struct TensorImpl;
struct TensorAccess;
}  // namespace internal

/// A strided array. One made from the program's data lies on the CPU, until an op or a layer needs
/// it on a GPU. Copying a Tensor shares its values, as in Python; `clone` copies them.
class Tensor {
 public:
  /// No tensor at all, Keras's `None`.
  Tensor() = default;
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  // For lvalues only: `x[0] = y` would change nothing, so it must not compile. Use `assign`.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  ~Tensor() = default;

  /// A scalar.
  template <Number T>
  explicit Tensor(T value) : Tensor(std::initializer_list<T>{value}, Shape{}) {}
  /// Copies a span, vector or array of numbers, or such containers nested to any depth.
  template <detail::NestedNumbers R>
  explicit Tensor(const R& values) : Tensor(from_container(values, std::nullopt)) {}
  /// Copies values, given in row-major order, into `shape`.
  template <detail::NestedNumbers R>
  Tensor(const R& values, const Shape& shape) : Tensor(from_container(values, shape)) {}
  /// Copies a list of values into `shape`.
  template <Number T>
  Tensor(std::initializer_list<T> values, const Shape& shape)
      : Tensor(from_container(values, shape)) {}
  /// A vector of these values. `Tensor({2, 3})` is not `zeros({2, 3})`.
  template <Number T>
  explicit Tensor(std::initializer_list<T> values) : Tensor(from_container(values, std::nullopt)) {}
  /// A matrix, row by row.
  template <Number T>
  explicit Tensor(std::initializer_list<std::initializer_list<T>> values)
      : Tensor(from_container(values, std::nullopt)) {}
  /// Three axes.
  template <Number T>
  explicit Tensor(std::initializer_list<std::initializer_list<std::initializer_list<T>>> values)
      : Tensor(from_container(values, std::nullopt)) {}

  /// Copies from memory. `strides` count elements, and default to row-major; see `column_major`.
  template <Element T>
  static Tensor from_pointer(const T* data, const Shape& shape, const OptionalShape& strides = {}) {
    return from_pointer(data, dtype_of<T>(), shape, strides);
  }
  /// The same for any dtype but string.
  static Tensor from_pointer(const void* data, DType dtype, const Shape& shape,
                             const OptionalShape& strides = {});

  /// Uses the caller's memory, which must outlive the tensor and every view of it.
  template <Element T>
  static Tensor wrap(T* data, const Shape& shape, const OptionalShape& strides = {}) {
    return wrap(data, dtype_of<T>(), shape, strides);
  }
  /// The same for any dtype but string.
  static Tensor wrap(void* data, DType dtype, const Shape& shape,
                     const OptionalShape& strides = {});

  /// False for `Tensor()`, and for a weight that is not built. Such a tensor has no shape or
  /// values.
  bool defined() const;
  /// The reference lasts as long as this tensor: copy the shape of a temporary.
  const Shape& shape() const;
  /// In elements; they may be zero or negative.
  const Shape& strides() const;
  DType dtype() const;
  Device device() const;
  int rank() const { return shape().rank(); }
  /// The number of elements.
  std::int64_t size() const { return shape().count(); }
  /// Whether the elements lie in row-major order with no gaps.
  bool is_contiguous() const;
  /// Whether this stands for a value in a model's graph, as the result of `Input` does.
  bool is_symbolic() const;

  /// The only element, converted to T.
  template <Number T = double>
  T item() const {
    detail::Stored<T> value{};
    read(&value, dtype_of<T>(), 1);
    return static_cast<T>(value);
  }
  /// One element, converted to T. Negative positions count from the end.
  template <Number T = double, std::integral... Positions>
  T at(Positions... positions) const {
    return element(Shape{positions...}).template item<T>();
  }
  /// Every element in row-major order, converted to T.
  template <Number T = float>
  std::vector<T> to_vector() const {
    std::vector<detail::Stored<T>> values(readable_size());
    read(values.data(), dtype_of<T>(), size());
    if constexpr (std::is_same_v<T, detail::Stored<T>>) {
      return values;
    } else {
      return std::vector<T>(values.begin(), values.end());
    }
  }
  /// The elements of a contiguous tensor whose dtype is T's. On the CPU there is no copy. For a GPU
  /// it is a download that the tensor keeps, and that lasts until it is next written to.
  template <Element T>
  const T* data() const {
    return static_cast<const T*>(host_pointer(dtype_of<T>()));
  }

  /// A view, as NumPy's basic indexing gives: `x[0]`, `x[{kAll, Slice{1, 3}}]`.
  Tensor operator[](const Index& index) const;
  Tensor operator[](std::initializer_list<Index> indices) const;

  /// Overwrites the elements, for every tensor that shares them. `value` is broadcast and cast.
  void assign(const Tensor& value) const;
  /// Fills it with one number.
  void assign(Scalar value) const;

  /// A contiguous copy.
  Tensor clone() const;
  /// This tensor if it is on `device`, or else a copy there.
  Tensor to(const Device& device) const;

  /// The mask that a layer attached, which has this shape less the last axis. Often undefined.
  Tensor mask() const;
  /// The same values with another mask, true meaning keep. An undefined `mask` removes it.
  Tensor with_mask(const Tensor& mask) const;

 private:
  friend internal::TensorAccess;

  template <class R>
  static Tensor from_container(const R& range, const std::optional<Shape>& shape) {
    using T = typename detail::Innermost<R>::Type;
    Shape found;
    detail::measure(&range, found);
    if constexpr (Element<typename R::value_type> && requires { range.data(); }) {
      return from_values(range.data(), dtype_of<T>(), found, shape);
    } else {
      std::vector<detail::Stored<T>> values;
      detail::flatten(range, found, 0, values);
      return from_values(values.data(), dtype_of<T>(), found, shape);
    }
  }
  static Tensor from_values(const void* data, DType dtype, const Shape& found,
                            const std::optional<Shape>& wanted);
  Tensor element(const Shape& position) const;
  std::size_t readable_size() const;
  void read(void* destination, DType dtype, std::int64_t count) const;
  const void* host_pointer(DType dtype) const;

  std::shared_ptr<internal::TensorImpl> impl_;
};

/// Values, shape and dtype. The middle of a large tensor is left out.
std::string to_string(const Tensor& tensor);
/// Writes what `to_string` gives.
std::ostream& operator<<(std::ostream& stream, const Tensor& tensor);

}  // namespace cornu
