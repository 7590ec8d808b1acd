#pragma once

#include <optional>

#include "gateways/web/message.hpp"

namespace muster::http {

inline constexpr std::string_view plain_text = "text/plain; charset=utf-8";

/// What is served without asking the node: the dashboard's files, the OpenAPI document and the
/// probe of health. Throws `Problem`.
std::optional<web::Response> find_page(const web::Request& request);

}  // namespace muster::http
