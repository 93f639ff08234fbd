#include <cornu/framework/error.h>

#include <utility>

namespace cornu {

Error::Error(std::string message)
    : message_(std::make_shared<const std::string>(std::move(message))) {}

void Error::add_context(std::string_view where) {
  message_ = std::make_shared<const std::string>(std::string(where) + ": " + *message_);
}

}  // namespace cornu
