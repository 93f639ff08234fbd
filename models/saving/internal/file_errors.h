#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace cornu::internal {

/// Runs `action`. A bad value is the file's fault, so it becomes a FileError.
void blaming_file(const std::function<void()>& action);
/// The same, and puts the file's name before any error.
void while_loading(const std::string& path, const std::function<void()>& action);
/// The same, within the limits for a model.
void while_loading_model(const std::string& path, const std::function<void()>& action);
/// Runs `action`, and puts the file's name before any error.
void while_saving(const std::string& path, const std::function<void()>& action);

/// Throws a FileError that gives `what` and the meaning of `errno`.
[[noreturn]] void fail_with_errno(std::string_view what);

/// Text from a file, in quotes, cut short, and with nothing that a terminal would act on.
std::string excerpt(std::string_view untrusted);

}  // namespace cornu::internal
