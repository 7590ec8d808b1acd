#pragma once

#include <string_view>

#include "gateways/http/shape.hpp"
#include "gateways/http/step.hpp"

namespace muster::http {

/// Sends a partition's records as server-sent events. `read` is `TREAD topic partition offset`, and
/// `record` must outlive the stream. Throws `Problem`.
Step open_stream(const Shape& record, Words read, std::string_view last_event);

}  // namespace muster::http
