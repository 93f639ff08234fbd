#pragma once

#include <functional>
#include <string>

#include <cornu/models/model.h>

namespace cornu::test {

/// A whole training program with a backup in `folder`, in which every kind of state matters. `kind`
/// is "tensors" or "dataset". `in_hook` runs in every hook of a callback. Returns, as text, every
/// bit that the run ended with.
std::string train_with_backup(const std::string& kind, const std::string& folder,
                              const std::function<void(const Model&)>& in_hook);

}  // namespace cornu::test
