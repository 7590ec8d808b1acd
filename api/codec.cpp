#include <exception>

#include "muster/error.hpp"
#include "muster/json.hpp"
#include "runtime/model/text.hpp"

namespace muster::detail {
namespace {

void check_depth(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char byte = text[at];
    if (byte == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (byte == '\\') ++at;
    } else if (byte == '[' || byte == '{') {
      if (++depth <= max_json_depth) continue;
      throw Error{ErrorCode::invalid,
                  "the JSON nests more than " + std::to_string(max_json_depth) + " deep"};
    } else if ((byte == ']' || byte == '}') && depth > 0) {
      --depth;
    }
  }
}

}  // namespace

void rethrow_as_invalid() {
  try {
    throw;
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;  // It says nothing about the value, and must not kill a job.
  } catch (const std::exception& error) {
    throw Error{ErrorCode::invalid, runtime::printable(error.what(), 500)};
  }
}

nlohmann::json parse_json(std::string_view text) {
  check_depth(text);
  return nlohmann::json::parse(text);
}

std::string print_json(const nlohmann::json& value) { return value.dump(); }

}  // namespace muster::detail
