#pragma once

#include <string>

#include <cornu/cornu.h>

namespace cornu::cli {

/// The fewest digits that read back as `value`.
std::string to_text(double value);
/// `words`, with nothing that a terminal would act on.
std::string plain_text(const std::string& words);
/// An object on one line. JSON has no NaN or infinity, so they become null.
std::string to_json(const Logs& logs);
/// A list on one line, with an object for each row.
std::string to_json(const Explanation& explanation);
/// An object on one line, with the rows but not the events.
std::string to_json(const Profile& profile);

}  // namespace cornu::cli
