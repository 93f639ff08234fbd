#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

#include <cornu/framework/config.h>
#include <cornu/framework/fields.h>

namespace cornu {

/// A family of objects, such as the layers. Each family's base class has one, named `kFamily`.
struct Family {
  std::string_view noun;    ///< For messages: "layer".
  std::string_view module;  ///< Where Keras keeps its own: "keras.layers".
  bool stateless = false;   ///< Whether a clone of whatever holds a member may share it.
};

/// Selects the constructor that loading uses, for a class that has no default constructor.
struct Blank {};

namespace detail {
struct ObjectAccess;
}

/// The base of layers, initializers, losses, metrics and optimizers. Copying one shares its state,
/// so its methods are const, and whatever changes is held in a Weight or a Shared.
class Object {
 public:
  virtual ~Object() = default;

  /// The registered name, or else the C++ one without its namespace.
  virtual std::string class_name() const;
  /// The options, under Keras's names.
  Config get_config() const;

 protected:
  Object() = default;
  Object(const Object&) = default;
  Object& operator=(const Object&) = default;

  /// Lists the options and their rules.
  virtual void describe(Fields& /*fields*/) {}
  /// Checks the rules that `describe` lists. Constructors end with it.
  void check_options();
  /// Runs once the options are checked or loaded: the place to make what depends on them.
  virtual void configured() {}
  /// How messages refer to it.
  virtual std::string label() const { return class_name(); }

 private:
  friend detail::ObjectAccess;

  // The library's own classes override these. They are no part of the API.

  /// A family's base class lists here the options that all its members have.
  virtual void describe_family(Fields& /*fields*/) {}
  /// Runs on an object that was asked for by name, with the name as it was spelled.
  virtual void requested_as(std::string_view /*name*/) {}
  /// The class under which it is saved, where Keras knows it by another name.
  virtual std::string saved_class_name() const { return class_name(); }
  /// Where Keras keeps that class, if not with the rest of its family.
  virtual std::string_view saved_module() const { return {}; }
  /// A copy on the heap, of the most derived type.
  virtual std::shared_ptr<Object> share() const = 0;
  /// A default object of the same type, or nullptr if the type has no way to make one.
  virtual std::shared_ptr<Object> blank() const = 0;
  void visit(Fields& fields);
  void load(const Config& config);
};

namespace detail {

using Factory = std::shared_ptr<Object> (*)();

struct ObjectAccess {
  static std::shared_ptr<const Object> share(const Object& object) { return object.share(); }
  static std::string label(const Object& object) { return object.label(); }
  static std::string saved_class_name(const Object& object) { return object.saved_class_name(); }
  static std::shared_ptr<const Object> from_name(const Family& family, std::string_view name);
  static std::shared_ptr<const Object> deserialize(const Family& family, const Config& config);
  static Config serialize(const Family& family, const Object& object);
  /// A new object with the same options and fresh state.
  static std::shared_ptr<const Object> recreate(const Object& object);
};

template <class T>
std::shared_ptr<Object> make_blank() {
  if constexpr (std::is_constructible_v<T, Blank>) {
    return std::make_shared<T>(Blank{});
  } else if constexpr (std::is_default_constructible_v<T>) {
    return std::make_shared<T>();
  } else {
    return nullptr;
  }
}

void register_factory(const Family& family, const std::type_info& type, Factory factory,
                      const std::vector<std::string>& names);
[[noreturn]] void refuse_slicing(const std::type_info& actual, const std::type_info& declared);
[[noreturn]] void refuse_conversion(const Object& object, const std::type_info& wanted);
[[noreturn]] void refuse_empty_handle(const Family& family);

}  // namespace detail

/// Derive `Derived` from this to make it a `Base` that can be shared. LayerOf is one such.
template <class Derived, class Base>
class Implements : public Base {
 protected:
  using Base::Base;

 private:
  std::shared_ptr<Object> share() const override {
    if (typeid(*this) != typeid(Derived)) detail::refuse_slicing(typeid(*this), typeid(Derived));
    return std::make_shared<Derived>(static_cast<const Derived&>(*this));
  }
  std::shared_ptr<Object> blank() const override { return detail::make_blank<Derived>(); }
};

namespace detail {
template <class Function, class Base>
concept FunctionOfFamily = !std::is_base_of_v<Object, Function> &&
                           std::is_convertible_v<const Function&, typename Base::Function>;
}  // namespace detail

/// Holds any object of a family, or none. It is made from an object, from a name, or, in a family
/// whose base class has `from_function`, from a lambda.
template <class Base>
class Handle {
 public:
  /// None.
  Handle() = default;
  Handle(const Base& object) : object_(detail::ObjectAccess::share(object)) {}
  Handle(std::string_view name) : object_(detail::ObjectAccess::from_name(Base::kFamily, name)) {}
  Handle(const char* name) : Handle(std::string_view(name)) {}
  Handle(const std::string& name) : Handle(std::string_view(name)) {}
  /// Keras's `None` is `{}`.
  Handle(std::nullptr_t) = delete;
  template <detail::FunctionOfFamily<Base> Function>
  Handle(const Function& function) : Handle(Base::from_function(function)) {}

  bool has_value() const { return object_ != nullptr; }
  /// The object. An empty handle is a StateError.
  const Base& operator*() const {
    if (!object_) detail::refuse_empty_handle(Base::kFamily);
    return static_cast<const Base&>(*object_);
  }
  const Base* operator->() const { return &**this; }

  /// The object as a T, or nullptr if it is none.
  template <std::derived_from<Base> T>
  const T* get_if() const {
    return dynamic_cast<const T*>(object_.get());
  }
  /// A checked conversion: `LSTM encoder = model.get_layer("encoder");`.
  template <std::derived_from<Base> T>
  requires(!std::is_abstract_v<T>) operator T() const {
    const T* object = get_if<T>();
    if (!object) detail::refuse_conversion(**this, typeid(T));
    return *object;
  }

  /// A new object with the same options and fresh state.
  Handle recreate() const { return Handle(detail::ObjectAccess::recreate(**this)); }

  /// Keras's form: module, class_name, config and registered_name. Null if there is no object.
  Config to_config() const {
    return object_ ? detail::ObjectAccess::serialize(Base::kFamily, *object_) : Config();
  }
  /// Reads that form, a name, or null.
  static Handle from_config(const Config& config) {
    return Handle(detail::ObjectAccess::deserialize(Base::kFamily, config));
  }

 private:
  explicit Handle(std::shared_ptr<const Object> object) : object_(std::move(object)) {}

  std::shared_ptr<const Object> object_;
};

/// Lets files and names refer to T. The first of `names` is its class name, by default the C++ one;
/// the rest are aliases. The class name in snake case or lower case works too.
template <std::derived_from<Object> T>
void register_class(const std::vector<std::string>& names = {}) {
  static_assert(std::is_constructible_v<T, Blank> || std::is_default_constructible_v<T>,
                "Loading needs a default constructor, or one that takes cornu::Blank");
  detail::register_factory(T::kFamily, typeid(T), &detail::make_blank<T>, names);
}

/// Mutable state that every copy of an object sees.
template <class T>
class Shared {
 public:
  Shared() : value_(std::make_shared<T>()) {}
  Shared(T value) : value_(std::make_shared<T>(std::move(value))) {}
  // Declared so that a move copies: a moved-from object stays usable.
  Shared(const Shared&) = default;
  Shared& operator=(const Shared&) = default;
  ~Shared() = default;

  T& operator*() const { return *value_; }
  T* operator->() const { return value_.get(); }

 private:
  std::shared_ptr<T> value_;
};

}  // namespace cornu
