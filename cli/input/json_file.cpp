#include "cli/input/json_file.hpp"

#include <fmt/core.h>

#include <array>

#include "cli/failure.hpp"

namespace muster::cli {

std::vector<JsonMember> read_json_file(Input& file, std::size_t most_bytes) {
  const std::string text = file.read_all(most_bytes);
  if (const auto encoding = wide_encoding(text)) {
    throw UsageError{fmt::format("{} is in {}; save it as UTF-8", file.name(), *encoding)};
  }
  auto members = read_json_object(without_bom(text));
  if (const auto* fault = std::get_if<JsonFault>(&members)) {
    throw UsageError{fmt::format("{}, line {}, column {}: {}", file.name(), fault->line,
                                 fault->column, fault->cause)};
  }
  return std::get<0>(std::move(members));
}

std::string_view type_name(JsonType type) {
  constexpr std::array names{"null",     "true or false", "a number",
                             "a string", "a list",        "an object"};
  return names.at(static_cast<std::size_t>(type) - static_cast<std::size_t>(JsonType::null));
}

}  // namespace muster::cli
