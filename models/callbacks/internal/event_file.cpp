// An event file is a series of TFRecords, each of which holds one `Event` protocol buffer.

#include <cornu/models/callbacks/internal/event_file.h>

#include <unistd.h>

#include <atomic>
#include <bit>
#include <chrono>

#include <cornu/framework/internal/message.h>
#include <cornu/models/callbacks/internal/output_files.h>

namespace cornu::internal {

namespace {

static_assert(std::endian::native == std::endian::little);

// A field's key is its number times 8, plus 0 for a varint, 1 for a double, 2 for bytes or 5 for a
// float.
constexpr char kWallTime = 1 * 8 + 1, kStep = 2 * 8, kFileVersion = 3 * 8 + 2, kSummary = 5 * 8 + 2;
constexpr char kValue = 1 * 8 + 2;                          // Of a Summary.
constexpr char kTag = 1 * 8 + 2, kSimpleValue = 2 * 8 + 5;  // Of a Value.

template <class T>
std::string raw(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string varint(std::uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes.push_back(static_cast<char>(value | 0x80));
  bytes.push_back(static_cast<char>(value));
  return bytes;
}

std::string field(char key, const std::string& bytes) { return key + varint(bytes.size()) + bytes; }

/// CRC-32C, rotated and offset as TFRecord asks.
std::uint32_t masked_checksum(std::string_view bytes) {
  std::uint32_t crc = ~0U;
  for (const char byte : bytes) {
    crc ^= static_cast<unsigned char>(byte);
    for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ ((crc & 1) != 0 ? 0x82f63b78 : 0);
  }
  return std::rotr(~crc, 15) + 0xa282ead8;
}

double now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

void add_event(const std::string& file, const std::string& fields) {
  const std::string event = kWallTime + raw(now()) + fields;
  const std::string length = raw<std::uint64_t>(event.size());
  append_to(file, length + raw(masked_checksum(length)) + event + raw(masked_checksum(event)));
}

}  // namespace

std::string start_event_file(const std::string& folder) {
  static std::atomic<unsigned> count = 0;
  // TensorBoard reads the files of a folder in the order of their names.
  std::string file =
      text("{}/events.out.tfevents.{:.6f}.cornu.{}.{}", folder, now(), getpid(), count++);
  make_folder_for(file);
  add_event(file, field(kFileVersion, "brain.Event:2"));
  return file;
}

void add_scalars(const std::string& file, std::int64_t step, const Logs& values,
                 std::string_view prefix, std::string_view suffix) {
  std::string summary;
  for (const auto& [name, value] : values) {
    const std::string tag = field(kTag, text("{}{}{}", prefix, name, suffix));
    summary += field(kValue, tag + kSimpleValue + raw(static_cast<float>(value)));
  }
  add_event(file, kStep + varint(step) + field(kSummary, summary));
}

}  // namespace cornu::internal
