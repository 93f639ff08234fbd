#pragma once

// What the parts of the rewriting share.

#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <cornu/framework/config.h>

namespace cornu::internal::keras2 {

/// `config` with a plain list for each tuple, shape and array in Keras 2's JSON, and with today's
/// names for its layers.
Config plain(const Config& config);

/// Null if `map` is no map, or lacks `key`.
const Config& value_of(const Config& map, std::string_view key);
/// Removes `key`, and returns its value or null.
Config take(Config& map, std::string_view key);
void rename(Config& map, std::string_view from, std::string_view to);
bool is_one_of(std::string_view word, std::initializer_list<std::string_view> words);

/// Whether `config`, or anything inside it, `matches`.
bool any_item(const Config& config, const std::function<bool(const Config&)>& matches);
/// Whether `item` is the entry, or the options, of a layer that makes a mask.
bool makes_mask(const Config& item);
/// [layer, call, result], and in a node also the keywords of the call.
bool is_link(const Config& item);
/// In the place of a link's layer, it says that the third part is the value itself.
inline constexpr std::string_view kConstant = "_CONSTANT_VALUE";

Config object(std::string_view class_name, Config options);
/// Keras 3's reference to a result of a call.
Config tensor_reference(const Config& layer, std::int64_t call, const Config& result);
bool is_tensor_reference(const Config& item);
Config call_of(std::vector<Config> args, Config kwargs = Config::map());
/// An entry of "layers" for one call of an operation of keras.ops.
Config operation(std::string_view class_name, const std::string& name, std::vector<Config> args,
                 Config attributes = Config::map());

bool is_recurrent(std::string_view class_name);
/// Rewrites a layer's entry, but not its connections. `upgrade_inner` does a layer that it wraps.
void upgrade_options(Config& entry, const std::function<Config(const Config&)>& upgrade_inner);

/// Whether a layer of this class stands for a TensorFlow function.
bool is_tensorflow_call(std::string_view class_name);
/// The operations for such a layer's one `node`, which is in Keras 3's form. The last has its name.
std::vector<Config> operations_for(const Config& entry, const Config& node);

}  // namespace cornu::internal::keras2
