#include <cornu/framework/tensors.h>

#include <algorithm>

#include <cornu/framework/internal/message.h>

namespace cornu {

using internal::fail;

void Tensors::take_named(std::initializer_list<NamedTensor> tensors) {
  std::vector<std::string> names;
  for (const auto& [name, tensor] : tensors) {
    names.push_back(name);
    push_back(tensor);
  }
  set_names(std::move(names));
}

const Tensor& Tensors::operator[](std::string_view name) const {
  if (names().empty()) fail("These tensors have no names, so none is \"{}\".", name);
  const auto found = std::find(names_.begin(), names_.end(), name);
  if (found == names_.end())
    fail("There is no tensor named \"{}\". {}", name, internal::suggestion(name, names_));
  return (*this)[found - names_.begin()];
}

const std::vector<std::string>& Tensors::names() const {
  if (!names_.empty() && names_.size() != size()) {
    fail<StateError>("{} tensors were named, but now there are {}. Call set_names again.",
                     names_.size(), size());
  }
  return names_;
}

void Tensors::set_names(std::vector<std::string> names) {
  if (!names.empty() && names.size() != size())
    fail("There are {} tensors, but {} names.", size(), names.size());
  for (auto name = names.begin(); name != names.end(); ++name) {
    if (std::find(names.begin(), name, *name) != name)
      fail("Two tensors are named \"{}\". Give each a name of its own.", *name);
  }
  names_ = std::move(names);
}

void Tensors::require_count(std::size_t count) const {
  if (size() == count) return;
  fail("unpack<{}> was given {} tensor{}{}{}.", count, size(), size() == 1 ? "" : "s",
       description_.empty() ? "" : ": ", description_);
}

}  // namespace cornu
