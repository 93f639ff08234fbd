#include <cornu/framework/object.h>

#include <cornu/framework/internal/copy_scope.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/registry.h>
#include <cornu/framework/internal/shared_objects.h>

namespace cornu {

using internal::fail;
using internal::find_class;

std::string Object::class_name() const {
  const auto entry = find_class(typeid(*this));
  return entry ? entry->names.front() : internal::unqualified_name(typeid(*this));
}

void Object::visit(Fields& fields) {
  try {
    describe_family(fields);
    describe(fields);
    if (fields.loading()) fields.refuse_unknown_keys();
  } catch (Error& error) {
    const std::string where = label();
    if (!std::string_view(error.what()).starts_with(where)) error.add_context(where);
    throw;
  }
}

Config Object::get_config() const {
  Fields fields(Fields::Mode::write);
  share()->visit(fields);  // A copy, as `describe` is not const.
  return std::move(fields.config_);
}

void Object::check_options() {
  Fields fields(Fields::Mode::check);
  visit(fields);
  configured();
}

void Object::load(const Config& config) {
  Fields fields(Fields::Mode::read, config);
  visit(fields);
  configured();
}

namespace detail {

namespace {

/// Options that Keras lacks have keys that start with "cornu_". Keras refuses an unknown key in an
/// object's config but ignores one beside it, so that is where they are saved.
void move_own_options(Config& from, Config& to) {
  for (const std::string& key : std::vector(from.keys())) {
    if (!key.starts_with("cornu_")) continue;
    to.set(key, from.at(key));
    from.erase(key);
  }
}

/// Whether a saved class is somebody's own, which a built-in class of that name must not stand in
/// for.
bool is_custom(const Config& saved) {
  const Config* module = saved.find("module");
  if (module == nullptr) return false;
  if (!module->is_string()) return true;
  const std::string& name = module->as_string();
  return name != "keras" && !name.starts_with("keras.") && !name.starts_with("tf_keras");
}

}  // namespace

std::shared_ptr<const Object> ObjectAccess::from_name(const Family& family, std::string_view name) {
  const auto entry = find_class(family, name);
  if (!entry) {
    fail("There is no {} \"{}\". {}", family.noun, name,
         internal::suggestion(name, internal::known_names(family, false)));
  }
  const std::shared_ptr<Object> object = entry->factory();
  object->load(Config::map());
  object->requested_as(name);
  return object;
}

std::shared_ptr<const Object> ObjectAccess::deserialize(const Family& family,
                                                        const Config& config) {
  if (config.is_null()) return nullptr;
  if (config.is_string()) return from_name(family, config.as_string());
  if (const std::any shared = internal::CopyScope::referent(config); shared.has_value()) {
    return std::any_cast<std::shared_ptr<const Object>>(shared);
  }

  // Only layers have state that is worth sharing.
  auto* const slot = family.noun == "layer" ? internal::SharedObjects::slot_for(config) : nullptr;
  if (slot != nullptr && *slot) return *slot;

  const std::string& class_name = config.at("class_name").as_string();
  const Config* registered_name = config.find("registered_name");
  const bool has_own_name = registered_name != nullptr && registered_name->is_string();
  auto entry = has_own_name ? find_class(family, registered_name->as_string()) : std::nullopt;
  if (!entry) entry = find_class(family, class_name);
  if (entry && entry->builtin && is_custom(config)) {
    fail<UnsupportedError>(
        "The {0} class \"{1}\" here is not Keras's own. Write it in C++, and before loading call "
        "register_class<YourClass>() with the name it was registered under.",
        family.noun, class_name);
  }
  if (!entry) {
    fail<UnsupportedError>(
        "cornu has no {0} class \"{1}\". If you have written it in C++, call register_class<{1}>() "
        "before loading.",
        family.noun, class_name);
  }
  const std::shared_ptr<Object> object = entry->factory();
  const Config* found = config.find("config");
  Config options = found == nullptr || found->is_null() ? Config::map() : *found;
  for (const std::string& key : config.keys()) {
    if (key.starts_with("cornu_")) options.set(key, config.at(key));
  }
  object->load(options);
  if (slot != nullptr) *slot = object;
  return object;
}

Config ObjectAccess::serialize(const Family& family, const Object& object) {
  const auto entry = find_class(typeid(object));
  if (!entry && family.stateless && internal::CopyScope::active()) {
    return internal::CopyScope::refer_to(share(object));
  }
  const std::string name = object.saved_class_name();
  const std::string_view module = object.saved_module();
  const bool in_keras = !module.empty() || (entry && entry->builtin);
  Config options = object.get_config();
  Config saved = Config::map(
      {{"module", in_keras ? Config(module.empty() ? family.module : module) : Config()},
       {"class_name", name},
       {"config", Config()},
       {"registered_name", in_keras ? Config() : Config(name)}});
  move_own_options(options, saved);
  saved.set("config", std::move(options));
  internal::SharedObjects::mark(object, saved);
  return saved;
}

std::shared_ptr<const Object> ObjectAccess::recreate(const Object& object) {
  const std::shared_ptr<Object> fresh = object.blank();
  if (!fresh) {
    fail<StateError>(
        "{} cannot be made anew. Give its class a default constructor, or one that takes Blank, "
        "and list its options in describe.",
        object.label());
  }
  const internal::CopyScope scope;
  fresh->load(object.get_config());
  return fresh;
}

void refuse_slicing(const std::type_info& actual, const std::type_info& declared) {
  fail<StateError>(
      "{0} derives from {1}, so sharing it would keep only the {1}. Derive it from LayerOf<{0}, "
      "{1}>, or from Implements<{0}, {1}> if it is no layer.",
      internal::unqualified_name(actual), internal::unqualified_name(declared));
}

void refuse_conversion(const Object& object, const std::type_info& wanted) {
  fail("{} cannot be converted to {}, as it is of another class.", ObjectAccess::label(object),
       internal::unqualified_name(wanted));
}

void refuse_empty_handle(const Family& family) {
  fail<StateError>("No {} was given, and one is needed here.", family.noun);
}

}  // namespace detail

}  // namespace cornu
