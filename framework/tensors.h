#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cornu/framework/tensor.h>

namespace cornu {

/// One entry of `{{"title", x}, {"body", y}}`.
struct NamedTensor {
  std::string name;
  Tensor tensor;
};

/// One tensor or several: a parameter of this type takes `x` as well as `{x, y}`. Models also take
/// them by name, in any order: `{{"title", x}, {"body", y}}`.
class Tensors : public std::vector<Tensor> {
 public:
  Tensors() = default;
  Tensors(const Tensor& tensor) : vector(1, tensor) {}
  Tensors(std::initializer_list<Tensor> tensors) : vector(tensors) {}
  template <std::derived_from<Tensor> T>
  Tensors(const std::vector<T>& tensors) : vector(tensors.begin(), tensors.end()) {}
  // A template, so that Clang does not find `tensors = {}` ambiguous.
  template <class = void>
  Tensors(std::initializer_list<NamedTensor> tensors) {
    take_named(tensors);
  }

  using vector::operator[];
  /// An unknown name is an error that lists the known ones.
  const Tensor& operator[](std::string_view name) const;
  /// One for each tensor, or none.
  const std::vector<std::string>& names() const;
  /// Gives each tensor a name of its own. An empty list removes the names.
  void set_names(std::vector<std::string> names);

  /// For `auto [a, b] = split(x, 2).unpack<2>();`. Another count is an error.
  template <std::size_t N>
  std::array<Tensor, N> unpack() const {
    require_count(N);
    std::array<Tensor, N> items;
    for (std::size_t i = 0; i < N; ++i) items[i] = (*this)[i];
    return items;
  }

  /// Says what these are, for `unpack`'s error: `LSTM "a" returns output, state_h, state_c`.
  void set_description(std::string description) { description_ = std::move(description); }

 private:
  void take_named(std::initializer_list<NamedTensor> tensors);
  void require_count(std::size_t count) const;

  std::string description_;
  std::vector<std::string> names_;
};

}  // namespace cornu
