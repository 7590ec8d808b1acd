#pragma once

#include <string>

#include "protocol/spec.hpp"

namespace muster::protocol {

/// Appends a reply as JSON. `dialect` is that of whoever has asked: RESP wraps some replies so.
void write_json(std::string& json, const AnyReply& reply, Dialect dialect = Dialect::json);

}  // namespace muster::protocol
