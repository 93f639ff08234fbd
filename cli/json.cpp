#include "json.h"

#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

namespace cornu::cli {
namespace {

using Json = nlohmann::ordered_json;

// Names come from files, and need be neither UTF-8 nor fit for a terminal.
std::string dump(const Json& json) {
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

// As it is spelled for --device: "cuda", not "cuda:0".
std::string short_name(const Device& device) {
  const std::string name = to_string(device);
  return device.index() == 0 ? name.substr(0, name.find(':')) : name;
}

}  // namespace

std::string to_text(double value) {
  if (std::isfinite(value)) return dump(value);
  return std::isnan(value) ? "nan" : std::to_string(value);
}

std::string plain_text(const std::string& words) {
  // The library's messages are fit for a terminal, but may have several lines.
  std::string plain = Error(words).what();
  std::replace(plain.begin(), plain.end(), '\n', '?');
  return plain;
}

std::string to_json(const Logs& logs) {
  Json object = Json::object();
  for (const auto& [name, value] : logs) object[name] = value;
  return dump(object);
}

std::string to_json(const Explanation& explanation) {
  Json list = Json::array();
  for (const Explanation::Row& row : explanation.rows) {
    list.push_back({{"layer", row.layer},
                    {"device", short_name(row.device)},
                    {"path", to_string(row.path)},
                    {"reasons", row.reasons}});
  }
  return dump(list);
}

std::string to_json(const Profile& profile) {
  Json rows = Json::array();
  for (const Profile::Row& row : profile.rows) {
    rows.push_back({{"part", to_string(row.part)},
                    {"layer", row.layer},
                    {"op", row.op},
                    {"path", row.path ? Json(to_string(*row.path)) : Json()},
                    {"backward", row.backward},
                    {"calls", row.calls},
                    {"seconds", row.seconds}});
  }
  return dump({{"seconds", profile.seconds}, {"rows", rows}});
}

}  // namespace cornu::cli
