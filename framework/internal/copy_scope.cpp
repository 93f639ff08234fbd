#include <cornu/framework/internal/copy_scope.h>

#include <utility>
#include <vector>

namespace cornu::internal {
namespace {

constexpr std::string_view kKey = "__referent__";

thread_local int depth = 0;
thread_local std::vector<std::any> referents;

}  // namespace

CopyScope::CopyScope() : outer_count_(referents.size()) { ++depth; }

CopyScope::~CopyScope() {
  referents.resize(outer_count_);
  --depth;
}

bool CopyScope::active() { return depth > 0; }

Config CopyScope::refer_to(std::any value) {
  referents.push_back(std::move(value));
  return Config::map({{kKey, referents.size() - 1}});
}

std::any CopyScope::referent(const Config& config) {
  const Config* position = active() && config.is_map() ? config.find(kKey) : nullptr;
  return position == nullptr ? std::any() : referents.at(position->as_integer());
}

}  // namespace cornu::internal
