#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gateways/http/value.hpp"
#include "gateways/web/message.hpp"

namespace muster::http {

/// What to do next for a request: write something, run some commands, or both. A step without
/// commands is the last.
struct Step {
  std::optional<Response> response;
  std::string more;  ///< Of a response that is endless.
  std::vector<Words> commands;
  /// Gets a reply for each command. It may throw `Problem`.
  std::function<Step(std::span<const Value>)> then;
};

}  // namespace muster::http
