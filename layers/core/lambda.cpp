#include <cornu/layers/core/lambda.h>

#include <any>
#include <map>
#include <mutex>

#include <cornu/framework/internal/copy_scope.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/plan/hooks.h>
#include <cornu/layers/internal/held_function.h>
#include <cornu/layers/internal/layer_rules.h>

namespace cornu {

using internal::CopyScope;
using internal::fail;

namespace {

/// Locks the named functions.
class Functions {
 public:
  Functions() : lock_(table().mutex) {}
  std::map<std::string, LambdaFunction, std::less<>>* operator->() const { return &table().named; }

  static LambdaFunction find(std::string_view name) {
    const Functions functions;
    const auto found = functions->find(name);
    return found != functions->end() ? found->second : LambdaFunction();
  }

 private:
  struct Table {
    std::mutex mutex;
    std::map<std::string, LambdaFunction, std::less<>> named;
  };
  static Table& table() {
    static auto* const instance = new Table;
    return *instance;
  }

  std::lock_guard<std::mutex> lock_;
};

struct NamedFunction {
  LambdaFunction function;
  std::string name;

  Config to_config() const {
    if (CopyScope::active()) return CopyScope::refer_to(*this);
    if (!name.empty()) return internal::function_config("builtins", name);
    fail<UnsupportedError>(
        "a file cannot hold a C++ function. Name it with register_lambda(\"name\", function), and "
        "make the layer with Lambda(\"name\").");
  }
  [[noreturn]] static NamedFunction from_config(const Config& /*config*/) {
    fail<StateError>("a Lambda reads its function itself.");
  }
};

/// Empty for Python's bytecode, which is never looked at.
std::string name_in(const Config& function) {
  if (function.is_string()) return function.as_string();
  const Config* name = function.is_map() ? function.find("config") : nullptr;
  return name != nullptr && name->is_string() ? name->as_string() : "";
}

}  // namespace

const Tensor& LambdaFunction::only(const Tensors& inputs) {
  if (inputs.size() != 1)
    fail("its function takes one tensor, but got {}. Make it take Tensors.", inputs.size());
  return inputs.front();
}

void register_lambda(const std::string& name, LambdaFunction function) {
  if (name.empty() || !function.has_value()) fail("register_lambda needs a name and a function.");
  Functions()->insert_or_assign(name, std::move(function));
}

Lambda::Lambda(LambdaFunction function, const LambdaOptions& options)
    : LayerOf(LayerOptions::from(options)), function_(std::move(function)) {
  check_options();
  if (!function_.has_value()) fail("{} needs a function.", label());
}

Lambda::Lambda(std::string_view registered_name, const LambdaOptions& options)
    : LayerOf(LayerOptions::from(options)),
      function_(Functions::find(registered_name)),
      function_name_(registered_name) {
  check_options();
  if (!function_.has_value())
    fail("{} knows no function \"{}\". Call register_lambda first.", label(), registered_name);
}

void Lambda::describe(Fields& fields) {
  if (fields.loading()) return load_function(fields);
  NamedFunction named{function_, function_name_};
  fields.option("function", named);
}

void Lambda::load_function(Fields& fields) {
  Config function, arguments, mask;
  fields.required("function", function);
  fields.option("arguments", arguments);
  fields.option("mask", mask);
  // Shapes are found by calling, and the rest says where Python would find the code.
  for (const char* key : {"output_shape", "output_shape_type", "output_shape_module", "module",
                          "function_type", "mask_type", "mask_module"}) {
    fields.harmless(key);
  }
  const std::any copied = CopyScope::referent(function);
  if (const auto* named = std::any_cast<NamedFunction>(&copied)) {
    function_ = named->function;
    function_name_ = named->name;
    return;
  }
  // A function that other layers use too would not know this layer's arguments or mask.
  const bool is_bare = mask.is_null() && (arguments.is_null() || arguments == Config::map());
  const std::string own_name = is_bare ? name_in(function) : "";
  for (const std::string& candidate : {own_name, name()}) {
    function_ = Functions::find(candidate);
    function_name_ = candidate;
    if (function_.has_value()) return;
  }
  fail<UnsupportedError>(
      "its function{} is code, which cornu never takes from a file. Write it in C++, and before "
      "loading call register_lambda({}, [](const Tensor& x) {{ return ...; }}).",
      is_bare ? "" : ", with its arguments and mask,",
      Config(own_name.empty() ? name() : own_name));
}

Tensors Lambda::call_all(const Tensors& inputs, const CallOptions& options) const {
  internal::refuse_initial_state(*this, options);
  internal::note_user_code();
  return function_(inputs);
}

}  // namespace cornu
