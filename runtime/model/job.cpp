#include "runtime/model/job.hpp"

#include <array>

#include "runtime/model/text.hpp"

namespace muster::runtime {
namespace {

constexpr std::array<std::string_view, status_count> status_names{
    "scheduled", "ready", "running", "waiting", "succeeded", "dead", "cancelled", "expired"};

}  // namespace

std::string_view name(Status status) { return status_names.at(static_cast<std::size_t>(status)); }

std::optional<Status> parse_status(std::string_view text) {
  for (std::size_t i = 0; i < status_names.size(); ++i) {
    if (equal_ignoring_case(status_names[i], text)) return static_cast<Status>(i);
  }
  return std::nullopt;
}

}  // namespace muster::runtime
