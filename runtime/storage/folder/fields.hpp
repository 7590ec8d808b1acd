#pragma once

#include <cstdint>
#include <map>
#include <sstream>
#include <string>
#include <string_view>

#include "runtime/model/text.hpp"

namespace muster::runtime {

/// The lines of a small file, each a name and a number. One that is missing reads as zero.
inline std::map<std::string, std::uint64_t> parse_fields(std::string_view text) {
  std::map<std::string, std::uint64_t> fields;
  std::istringstream words{std::string{text}};
  for (std::string name, value; words >> name >> value;)
    fields[name] = parse_number(value).value_or(0);
  return fields;
}

inline std::string field_line(const std::string& name, std::uint64_t value) {
  return name + ' ' + std::to_string(value) + '\n';
}

}  // namespace muster::runtime
