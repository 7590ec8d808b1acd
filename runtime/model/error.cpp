#include "runtime/model/error.hpp"

#include <array>

namespace muster::runtime {
namespace {

constexpr auto error_names = std::to_array<std::string_view>(
    {"ERR", "BADID", "NOJOB", "TOOLATE", "MAXLEN", "PAUSED", "NOREPL", "STALE", "TOOBIG", "NOSPACE",
     "UNAVAILABLE", "UNKNOWN", "CANCELLED", "SUSPENDED", "CONFLICT", "OUTOFRANGE", "NOAUTH",
     "NOPERM"});

}  // namespace

std::string_view name(ErrorCode code) { return error_names.at(static_cast<std::size_t>(code)); }

ErrorCode parse_error_code(std::string_view text) {
  for (std::size_t i = 0; i < error_names.size(); ++i) {
    if (error_names[i] == text) return static_cast<ErrorCode>(i);
  }
  return ErrorCode::invalid;
}

}  // namespace muster::runtime
