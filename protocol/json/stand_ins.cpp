#include "protocol/json/stand_ins.hpp"

#include <charconv>
#include <cmath>
#include <cstdlib>

namespace muster::protocol {
namespace {

/// The code unit of the `\uXXXX` that `text` starts with, or else 0.
unsigned escaped_unit(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return 0;
  unsigned unit = 0;
  const char* const end = text.data() + 6;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? unit : 0;
}

}  // namespace

std::string with_stand_ins(std::string_view text) {
  std::string copy{text};
  bool in_string = false;
  for (std::size_t at = 0, length = 1; at < text.size(); at += length) {
    const std::string_view rest = text.substr(at);
    length = 1;
    if (rest[0] == '"') {
      in_string = !in_string;
    } else if (in_string && rest[0] == '\\') {
      const unsigned unit = escaped_unit(rest);
      const bool is_pair =
          (unit & 0xfc00) == 0xd800 && (escaped_unit(rest.substr(6)) & 0xfc00) == 0xdc00;
      length = is_pair ? 12 : 2;
      if (!is_pair && (unit & 0xf800) == 0xd800) copy.replace(at, 6, "\\ufffd");
    } else if (!in_string && rest[0] >= '0' && rest[0] <= '9') {
      const std::string number{rest.substr(0, rest.find_first_not_of("0123456789.eE+-"))};
      length = number.size();
      char* end = nullptr;
      const bool overflows = std::isinf(std::strtod(number.c_str(), &end));
      if (overflows && *end == '\0') copy.replace(at, length, length, ' ').at(at) = '0';
    }
  }
  return copy;
}

}  // namespace muster::protocol
