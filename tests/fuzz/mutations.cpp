// Nearly any change of bytes makes JSON invalid, or an archive's checksum wrong. These get past
// that.

#include <algorithm>
#include <cmath>
#include <cstring>

#include <cornu/framework/error.h>
#include <cornu/models/saving/internal/archive.h>
#include <cornu/models/saving/internal/json.h>
#include <cornu/tests/fuzz/targets.h>

namespace cornu::fuzz {
namespace {

constexpr std::int64_t kNumbers[] = {
    0,         1,         2,         3,         4,         5,         8,         16,
    -1,        -2,        -3,        255,       65536,     1'000'000, 1LL << 31, 1LL << 32,
    1LL << 40, 1LL << 62, INT32_MAX, INT32_MIN, INT64_MAX, INT64_MIN};

template <class List>
const auto& one_of(const List& list, std::mt19937& random) {
  return list[random() % std::size(list)];
}

void collect(const Config& config, std::vector<const Config*>& all) {
  all.push_back(&config);
  if (config.is_list()) {
    for (const Config& item : config.as_list()) collect(item, all);
  } else if (config.is_map()) {
    for (const std::string& key : config.keys()) collect(config.at(key), all);
  }
}

const std::string& some_word(std::mt19937& random) {
  static const Inputs words = config_words();
  return one_of(words, random);
}

Config any_value(const std::vector<const Config*>& others, std::mt19937& random) {
  const auto number = [&] { return Config(one_of(kNumbers, random)); };
  const Config values[] = {Config(),
                           true,
                           false,
                           number(),
                           number(),
                           number(),
                           0.5,
                           1e300,
                           NAN,
                           some_word(random),
                           Config::list(),
                           Config::map(),
                           Config::list({number()}),
                           Config::list({number(), number()})};
  return random() % 4 == 0 ? *one_of(others, random) : one_of(values, random);
}

Config changed(Config value, const std::vector<const Config*>& others, std::mt19937& random) {
  if (random() % 4 == 0) return any_value(others, random);
  if (value.is_string()) return some_word(random);
  if (value.is_number()) return one_of(kNumbers, random);
  if (value.is_map() && !value.keys().empty()) {
    const std::string key = one_of(value.keys(), random);
    random() % 2 == 0 ? value.erase(key) : value.set(some_word(random), any_value(others, random));
    return value;
  }
  if (!value.is_list() || value.as_list().empty()) return any_value(others, random);
  std::vector<Config> items = value.as_list();
  if (random() % 2 == 0) {
    items.push_back(one_of(value.as_list(), random));
  } else {
    items.erase(items.begin() + static_cast<std::ptrdiff_t>(random() % items.size()));
  }
  return Config::list(std::move(items));
}

}  // namespace

std::string mutate_bytes(std::string_view input, std::mt19937& random) {
  std::string bytes(input);
  for (auto changes = 1 + random() % 3; changes > 0 && bytes.size() > 8; --changes) {
    // Most of an HDF5 file is zeros that nothing reads.
    std::size_t at = random() % (bytes.size() - 8);
    for (int tries = 0; tries < 20 && bytes[at] == 0; ++tries) at = random() % (bytes.size() - 8);
    if (random() % 3 == 0) {
      std::memcpy(&bytes[at], &one_of(kNumbers, random), std::size_t{1} << random() % 4);
    } else {
      char& byte = bytes[at + random() % 4];
      byte = static_cast<char>(byte ^ (1 << random() % 8));
    }
  }
  return bytes;
}

std::string mutate_config(std::string_view input, std::mt19937& random) {
  try {
    Config tree = internal::parse_json(input, "the input");
    for (auto changes = 1 + random() % 2; changes > 0; --changes) {
      std::vector<const Config*> all;
      collect(tree, all);
      const Config* chosen = one_of(all, random);
      if (chosen == &tree) continue;
      // Numbers are few among the names, and reach furthest.
      for (int tries = 0; tries < 3 && !chosen->is_number() && all.size() > 1; ++tries)
        chosen = all[1 + random() % (all.size() - 1)];
      *const_cast<Config*>(chosen) = changed(*chosen, all, random);
    }
    return internal::to_json(tree);
  } catch (const Error&) {
    return mutate_bytes(input, random);
  }
}

std::string mutate_archive(std::string_view input, std::mt19937& random) {
  try {
    const internal::ArchiveReader archive(input);
    Inputs contents(archive.names().size());
    const std::size_t chosen = random() % std::max<std::size_t>(contents.size(), 1);
    std::vector<internal::ArchiveMember> members;
    for (const std::string& name : archive.names()) {
      std::string& content = contents[members.size()] = archive.read(name);
      if (members.size() == chosen)
        content = (name.ends_with(".json") ? mutate_config : mutate_bytes)(content, random);
      members.push_back({name, content});
    }
    std::string bytes;
    internal::write_archive(members, [&](std::string_view piece) { bytes += piece; });
    return bytes;
  } catch (const Error&) {
    return mutate_bytes(input, random);
  }
}

}  // namespace cornu::fuzz
