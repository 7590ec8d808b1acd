#pragma once

// A shape says how a command's reply becomes a JSON object. It names the reply, or each item of it:
//
//   name           a string, a number or null; a payload gets its encoding
//   name[]         a list of those
//   name[shape]    a list of objects
//   name$          JSON that the command has written
//   outcome        `result` or `error`, by the status before it
//   ...            the remaining items, which are names and values
//   $ and #        the whole object: as JSON, or as the lines of INFO

#include <string>
#include <string_view>
#include <vector>

#include "gateways/http/value.hpp"

namespace muster::http {

struct Part {
  std::string name;
  bool is_list = false;
  std::vector<Part> parts;  ///< Of each item of the list.
};

using Shape = std::vector<Part>;

Shape read_shape(std::string_view text);
std::string render(const Shape& shape, const Value& reply);

bool is_payload(std::string_view name);

}  // namespace muster::http
