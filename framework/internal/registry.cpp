#include <cornu/framework/internal/registry.h>

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>

#include <cornu/framework/internal/builtins.h>
#include <cornu/framework/internal/lower_case.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/published.h>

namespace cornu {

namespace {

using internal::RegisteredClass;

/// Entries last as long as the process.
using Classes = std::vector<const RegisteredClass*>;

/// Whether this thread is registering the built-in classes.
thread_local bool filling = false;

/// Filled on first use. Reading it takes no lock, as any call of a layer may ask for its class.
internal::Published<Classes>& registry() {
  // Never destroyed, as static objects may be named or saved late.
  static auto* const classes = new internal::Published<Classes>;
  if (filling) return *classes;
  [[maybe_unused]] static const bool filled = [] {
    filling = true;
    internal::register_builtin_classes();
    filling = false;
    return true;
  }();
  return *classes;
}

bool has_name(const RegisteredClass& entry, std::string_view name) {
  return std::find(entry.names.begin(), entry.names.end(), name) != entry.names.end();
}

template <class Predicate>
std::optional<RegisteredClass> find_if(const Predicate& matches) {
  return registry().read([&](const Classes& classes) -> std::optional<RegisteredClass> {
    for (const RegisteredClass* entry : classes) {
      if (matches(*entry)) return *entry;
    }
    return std::nullopt;
  });
}

}  // namespace

void detail::register_factory(const Family& family, const std::type_info& type, Factory factory,
                              const std::vector<std::string>& names) {
  RegisteredClass added{family.noun, &type, factory, names, filling};
  if (names.empty()) added.names.push_back(internal::unqualified_name(type));

  registry().update([&](Classes& classes) {
    bool is_new = true;
    for (const RegisteredClass* entry : classes) {
      is_new = is_new && (*entry->type != type || entry->names != added.names);
      for (const std::string& name : added.names) {
        if (entry->noun == family.noun && *entry->type != type && has_name(*entry, name)) {
          internal::fail(
              "Another {} class is registered as \"{}\". Give register_class a name of your own.",
              family.noun, name);
        }
      }
    }
    if (is_new) classes.push_back(new RegisteredClass(std::move(added)));
  });
}

std::optional<RegisteredClass> internal::find_class(const Family& family, std::string_view name) {
  auto exact = find_if([&](const RegisteredClass& entry) {
    return entry.noun == family.noun && has_name(entry, name);
  });
  if (exact) return exact;
  const std::string lower = lower_case(std::string(name));
  return find_if([&](const RegisteredClass& entry) {
    const std::string& class_name = entry.names.front();
    return entry.noun == family.noun &&
           (lower_case(class_name) == lower || snake_case(class_name) == name);
  });
}

std::optional<RegisteredClass> internal::find_class(const std::type_info& type) {
  return find_if([&](const RegisteredClass& entry) { return *entry.type == type; });
}

std::vector<std::string> internal::known_names(const Family& family, bool class_names) {
  std::vector<std::string> names;
  for (const RegisteredClass* each : registry().read([](const Classes& all) { return all; })) {
    const RegisteredClass& entry = *each;
    if (entry.noun != family.noun) continue;
    const std::string& class_name = entry.names.front();
    // Nobody spells RMSprop "rm_sprop".
    const bool acronym =
        class_name.size() > 1 && std::isupper(static_cast<unsigned char>(class_name[1])) != 0;
    names.push_back(class_names ? class_name
                                : (acronym ? lower_case(class_name) : snake_case(class_name)));
    if (!class_names) names.insert(names.end(), entry.names.begin() + 1, entry.names.end());
  }
  std::sort(names.begin(), names.end());
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

std::string internal::unqualified_name(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free);
  std::string name = demangled ? demangled.get() : type.name();
  name = name.substr(0, name.find('<'));
  const std::size_t colon = name.rfind(':');
  return colon == std::string::npos ? name : name.substr(colon + 1);
}

}  // namespace cornu
