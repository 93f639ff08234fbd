#pragma once

#include <concepts>
#include <initializer_list>
#include <vector>

#include <cornu/models/model.h>

namespace cornu {

namespace detail {
/// What a Sequential is made of: layers, and first of all perhaps the tensor from `Input`.
template <class T>
concept SequentialItem =
    std::derived_from<T, Layer> || std::same_as<T, AnyLayer> || std::same_as<T, Tensor>;
}  // namespace detail

/// A model whose layers feed one another in order. With no `Input`, it is built on first use.
class Sequential : public Model {
  /// An item of a braced list. A Sequential is none, which keeps `Sequential b{a}` a copy.
  class Item {
   public:
    template <detail::SequentialItem T>
    requires(!std::same_as<T, Sequential>) Item(const T& item) {
      if constexpr (std::same_as<T, Tensor>) {
        input_ = item;
      } else {
        layer_ = item;
      }
    }

   private:
    friend Sequential;
    Tensor input_;
    AnyLayer layer_;
  };

 public:
  /// `Sequential({Input({4}), Dense(1)}, {.name = "line"})`
  Sequential(std::initializer_list<Item> items, const ModelOptions& options = {});
  /// One with no layers yet.
  explicit Sequential(const ModelOptions& options = {}) : Model(options) {}
  explicit Sequential(const std::vector<AnyLayer>& layers, const ModelOptions& options = {});
  /// `Sequential b{a}` shares the Sequential `a`, as any copy does. To nest it, `add` it.
  template <detail::SequentialItem Only>
  explicit Sequential(const Only& only) : Sequential() {
    add(only);
  }
  /// Two items or more, of which any may be a Sequential.
  template <detail::SequentialItem First, detail::SequentialItem Second,
            detail::SequentialItem... Rest>
  Sequential(const First& first, const Second& second, const Rest&... rest) : Sequential() {
    add(first);
    add(second);
    (add(rest), ...);
  }
  /// For loading.
  explicit Sequential(Blank /*unused*/) : Sequential() {}

  /// Shapes are checked at once if the input's is known. A layer that is refused is not added.
  void add(const AnyLayer& layer) const;
  /// Takes the tensor from `Input`, before any layer.
  void add(const Tensor& input) const;

  /// The Sequential behind a Model, such as a loaded one. Any other model is an error.
  static Sequential from(const Model& model);
  /// A model with the same layers and its own copy of the weights. It is not compiled.
  Sequential clone() const { return from(Model::clone()); }
};

}  // namespace cornu
