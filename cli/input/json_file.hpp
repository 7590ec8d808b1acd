#pragma once

// A file that people write by hand: one JSON object, with comments.

#include <cstddef>
#include <string_view>
#include <vector>

#include "cli/input/input.hpp"
#include "cli/input/json_syntax.hpp"

namespace muster::cli {

/// Its members. Throws a `UsageError` that has the line and the column of a fault.
std::vector<JsonMember> read_json_file(Input& file, std::size_t most_bytes);

/// Such as "a list", for a message.
std::string_view type_name(JsonType type);

}  // namespace muster::cli
