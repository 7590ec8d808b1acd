#pragma once

#include <chrono>
#include <string_view>

#include "protocol/json/json.hpp"
#include "protocol/parameters.hpp"

namespace muster::protocol {

/// The longest that a request over HTTP may wait.
inline constexpr std::chrono::milliseconds longest_poll{300'000};

/// Reads an object's fields into the request that `parameters` are bound to. A new job that names
/// no trace of its own gets `trace`. Throws `BadRequest`.
void read_fields(const Parameters& parameters, Members fields, std::string_view trace = {});

/// The complaint about one field.
BadRequest bad_field(std::string_view name, std::string_view complaint);

}  // namespace muster::protocol
