#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "gateways/http/form.hpp"
#include "gateways/http/shape.hpp"

namespace muster::http {

/// How a route answers.
enum class Manner : std::uint8_t {
  finds,    ///< 200; for a null reply, 404.
  creates,  ///< 201.
  waits,    ///< 200; for a null reply, 204.
  lists,    ///< 200; a null reply is an empty list.
  streams,  ///< Each record is a server-sent event.
};

/// A command under a method and a path.
struct Route {
  std::string_view name;  ///< Its operationId.
  std::string_view method;
  std::string path;
  std::vector<std::string> segments;  ///< One that is `{name}` gives that field.
  Form form;
  Shape shape;
  Manner manner{};

  [[nodiscard]] bool has_body() const { return method != "GET" && method != "DELETE"; }
  [[nodiscard]] const std::string& command() const { return form.front().keyword; }
};

/// Of two that match a request, the first counts.
std::span<const Route> routes();

}  // namespace muster::http
