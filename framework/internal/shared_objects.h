#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include <cornu/framework/object.h>

namespace cornu::internal {

/// Keras writes a layer that is used in several places in full each time, under one id. While one
/// of these lives, this thread writes such ids, and reads each id as one object. The outermost one
/// counts, except that a copy made on the way has its own.
class SharedObjects {
 public:
  static constexpr std::string_view kKey = "shared_object_id";
  /// Gives 0 for an object that is not shared.
  using Identify = std::function<std::int64_t(const Object&)>;

  explicit SharedObjects(Identify identify = {});
  SharedObjects(const SharedObjects&) = delete;
  SharedObjects& operator=(const SharedObjects&) = delete;
  ~SharedObjects();

  /// Adds the id, if `object` has one, to what was `saved` of it.
  static void mark(const Object& object, Config& saved);
  /// Where the object for `saved` is kept once it is made, or nullptr if it is not shared.
  static std::shared_ptr<const Object>* slot_for(const Config& saved);

 private:
  SharedObjects* outer_;
  bool copying_;
  Identify identify_;
  std::map<std::string, std::shared_ptr<const Object>> loaded_;
};

}  // namespace cornu::internal
