#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include <cornu/framework/internal/message.h>
#include <cornu/layers/internal/layer_access.h>
#include <cornu/layers/internal/layer_state.h>

namespace cornu::internal {

namespace {

/// Raises the count of the names taken from `stem` to `least` or more, and returns the old count.
std::int64_t advance(const std::string& stem, std::int64_t least, std::int64_t step) {
  static std::mutex mutex;
  static auto* const taken = new std::map<std::string, std::int64_t>;
  const std::lock_guard lock(mutex);
  std::int64_t& count = (*taken)[stem];
  return std::exchange(count, std::max(count + step, least));
}

/// Keeps `unique_name` from giving out a name that a layer was given.
void reserve_name(const std::string& name) {
  advance(name, 1, 0);
  const std::size_t mark = name.rfind('_');
  if (mark == std::string::npos) return;
  int number = 0;
  const char* last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + mark + 1, last, number);
  if (error == std::errc() && end == last)
    advance(name.substr(0, mark), std::int64_t{number} + 1, 0);
}

}  // namespace

std::string unique_name(const std::string& stem) {
  const std::int64_t number = advance(stem, 0, 1);
  return number == 0 ? stem : text("{}_{}", stem, number);
}

void describe_name(const Layer& layer, Fields& fields) {
  std::string& name = LayerAccess::state(layer).name;
  if (!fields.loading()) layer.name();
  fields.option("name", name);
  reserve_name(name);
  fields.check(name.find('/') == std::string::npos, "name", "free of '/'", name);
}

}  // namespace cornu::internal
