#pragma once

#include <string>

namespace muster::supervisors {

/// How a child ended.
struct Exit {
  /// True for `normal` and `shutdown`; anything else, `killed` included, is a crash.
  bool clean = true;
  std::string reason = "normal";

  bool operator==(const Exit&) const = default;
};

}  // namespace muster::supervisors
