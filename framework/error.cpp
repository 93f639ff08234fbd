#include <cornu/framework/error.h>

#include <utility>

#include <cornu/framework/internal/plain_text.h>

namespace cornu {

// Messages quote files, and end up on terminals.
Error::Error(std::string message) {
  message = internal::plain_message(message);
  message_ = std::make_shared<const std::string>(std::move(message));
}

void Error::add_context(std::string_view where) {
  message_ = std::make_shared<const std::string>(internal::plain_message(where) + ": " + *message_);
}

}  // namespace cornu
