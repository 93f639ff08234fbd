#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include <cornu/framework/gradients.h>
#include <cornu/framework/internal/message.h>
#include <cornu/framework/internal/tensor_impl.h>
#include <cornu/framework/strings.h>
#include <cornu/framework/tensor.h>

namespace cornu {

namespace {

constexpr std::int64_t kMostShownWhole = 1000;
constexpr std::int64_t kShownAtEachEnd = 3;

/// In quotes, with nothing that a terminal would act on.
std::string in_quotes(const std::string& value) {
  std::string shown = "\"";
  for (const char letter : value) {
    const auto byte = static_cast<unsigned char>(letter);
    if (letter == '"' || letter == '\\') shown += '\\';
    shown +=
        byte < ' ' || byte == 0x7f ? internal::text("\\x{:02x}", byte) : std::string(1, letter);
  }
  return shown + '"';
}

std::string element_text(const Tensor& scalar) {
  if (scalar.dtype() == DType::string) return in_quotes(to_strings(scalar).front());
  if (scalar.dtype() == DType::bool_) return scalar.item<bool>() ? "true" : "false";
  if (is_integer(scalar.dtype())) return std::to_string(scalar.item<std::int64_t>());
  return internal::text("{:.6g}", scalar.item());
}

/// Lays a tensor out as nested lists. Each element goes through `cell`.
template <class Cell>
void append(const Tensor& x, bool shorten, int depth, const Cell& cell, std::string& out) {
  if (x.rank() == 0) {
    out += cell(x);
    return;
  }
  const std::int64_t count = x.shape().front();
  const std::string separator =
      x.rank() == 1 ? ", " : "," + std::string(x.rank() - 1, '\n') + std::string(depth + 1, ' ');
  out += '[';
  for (std::int64_t i = 0; i < count; ++i) {
    if (i > 0) out += separator;
    if (shorten && i == kShownAtEachEnd && count > 2 * kShownAtEachEnd) {
      out += "..." + separator;
      i = count - kShownAtEachEnd;
    }
    append(x[i], shorten, depth + 1, cell, out);
  }
  out += ']';
}

std::string values_text(const Tensor& x) {
  if (x.size() == 0) return "[]";
  const bool shorten = x.size() > kMostShownWhole;
  std::size_t width = 0;
  std::string out;
  const auto measure = [&](const Tensor& scalar) {
    width = std::max(width, element_text(scalar).size());
    return "";
  };
  if (x.rank() > 1) append(x, shorten, 0, measure, out);
  out.clear();
  append(
      x, shorten, 0,
      [&](const Tensor& scalar) { return internal::text("{:>{}}", element_text(scalar), width); },
      out);
  return out;
}

}  // namespace

std::string to_string(const Tensor& tensor) {
  if (!tensor.defined()) return "<undefined tensor>";
  const std::string values = internal::is_placeholder(tensor)
                                 ? "<symbolic>"
                                 : values_text(stop_gradient(tensor.to(Device())));
  return internal::text("{} shape={} dtype={}", values, tensor.shape(), tensor.dtype());
}

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  return stream << to_string(tensor);
}

}  // namespace cornu
