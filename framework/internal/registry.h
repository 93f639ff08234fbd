#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

#include <cornu/framework/object.h>

namespace cornu::internal {

struct RegisteredClass {
  std::string_view noun;  ///< Of its family.
  const std::type_info* type;
  detail::Factory factory;
  std::vector<std::string> names;  ///< The class name, then its aliases.
  bool builtin;
};

/// By any spelling that `register_class` allows.
std::optional<RegisteredClass> find_class(const Family& family, std::string_view name);
std::optional<RegisteredClass> find_class(const std::type_info& type);

/// The names to suggest in a family: class names, or else the spellings used for options.
std::vector<std::string> known_names(const Family& family, bool class_names);

/// The C++ name of `type`, less its namespaces.
std::string unqualified_name(const std::type_info& type);

}  // namespace cornu::internal
