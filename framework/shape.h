#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <iosfwd>
#include <optional>
#include <string>
#include <type_traits>

namespace cornu {

/// A size that is left open, Keras's `None`. In `reshape` it stands for "the rest".
inline constexpr std::int64_t kAnySize = -1;

/// Takes any integer type, so that `{v.size(), 3}` is no narrowing error.
class Integer {
 public:
  template <std::integral T>
  constexpr Integer(T value) : value_(static_cast<std::int64_t>(value)) {}
  constexpr operator std::int64_t() const { return value_; }

 private:
  std::int64_t value_;
};

namespace detail {

template <class R>
concept Text = requires {
  typename R::traits_type;
};

/// A container of integers of any type.
template <class R>
concept IntegerRange = !Text<R> && requires(const R& range) {
  requires std::integral<std::remove_cvref_t<decltype(*range.begin())>>;
  range.end();
};

}  // namespace detail

/// The size of each axis. It also holds strides, and lists of axes.
class Shape {
 public:
  static constexpr int kMaxRank = 8;

  constexpr Shape() = default;
  Shape(std::initializer_list<Integer> sizes);
  template <detail::IntegerRange R>
  Shape(const R& sizes) {
    for (const Integer size : sizes) push_back(size);
  }

  int rank() const { return rank_; }
  /// The product of the sizes: 1 for rank 0, `kAnySize` if one is open.
  std::int64_t count() const;

  /// A negative axis counts from the end; one out of range is an error.
  std::int64_t operator[](int axis) const { return sizes_[position(axis)]; }
  std::int64_t& operator[](int axis) { return sizes_[position(axis)]; }
  std::int64_t front() const { return (*this)[0]; }
  std::int64_t back() const { return (*this)[-1]; }
  const std::int64_t* begin() const { return sizes_; }
  const std::int64_t* end() const { return sizes_ + rank_; }

  void push_back(std::int64_t size);
  /// A copy in which `axis` has another size.
  Shape with(int axis, std::int64_t size) const;
  /// A copy that lacks `axis`.
  Shape without(int axis) const;
  /// A copy with a new axis, which becomes number `axis`.
  Shape inserted(int axis, std::int64_t size) const;
  /// The axes from `first` up to, not including, `last`.
  Shape sub(int first, int last) const;

  /// `axis` as a number from 0.
  int position(int axis) const {
    if (axis < -rank_ || axis >= rank_) refuse_axis(axis);
    return axis < 0 ? axis + rank_ : axis;
  }

  friend bool operator==(const Shape& a, const Shape& b);

 private:
  [[noreturn]] void refuse_axis(int axis) const;

  std::int64_t sizes_[kMaxRank] = {};
  int rank_ = 0;
};

/// A Shape or none. Unlike a plain std::optional, it can be written as a list of sizes.
struct OptionalShape : std::optional<Shape> {
  OptionalShape() = default;
  OptionalShape(std::nullopt_t /*none*/) {}
  OptionalShape(const Shape& shape) : optional(shape) {}
  OptionalShape(const std::optional<Shape>& shape) : optional(shape) {}
  OptionalShape(std::initializer_list<Integer> sizes) : optional(Shape(sizes)) {}
};

/// As Keras prints it: "(None, 3)".
std::string to_string(const Shape& shape);
/// Writes the shape as Keras prints it.
std::ostream& operator<<(std::ostream& stream, const Shape& shape);

/// The strides, in elements, of an array laid out as in C.
Shape row_major(const Shape& shape);
/// The strides, in elements, of an array laid out as in Fortran, Eigen or MATLAB.
Shape column_major(const Shape& shape);

/// One axis, several, or by default all.
class Axes {
 public:
  Axes() = default;
  template <std::integral T>
  Axes(T axis) : Axes(Shape{axis}) {}
  /// Catches `sum(x, true)`, which lacks its axis.
  Axes(bool) = delete;
  Axes(std::initializer_list<Integer> axes) : Axes(Shape(axes)) {}
  template <detail::IntegerRange R>
  Axes(const R& axes) : list_(axes), all_(false) {}

  /// Whether it stands for every axis, as `{}` does. An empty container stands for none.
  bool all() const { return all_; }
  /// The chosen axes of `shape`, counted from 0 and in the order given. A repeat is an error.
  Shape resolve(const Shape& shape) const;

 private:
  Shape list_;
  bool all_ = true;
};

}  // namespace cornu
