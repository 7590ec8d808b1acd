#pragma once

#include <variant>

#include "gateways/web/message.hpp"
#include "protocol/spec.hpp"

namespace muster::http {

/// The operation that a request below /v1 is for, with its fields read; or else the refusal of its
/// method. Throws `Problem`.
std::variant<protocol::ParsedRequest, web::Response> route(const web::Request& request);

/// `allowed` lists the methods that the path takes.
web::Response refuse_method(const std::string& allowed);

}  // namespace muster::http
