#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/model/error.hpp"

namespace muster::runtime {

struct Resource {
  std::string name;
  std::uint64_t amount = 0;

  auto operator<=>(const Resource&) const = default;
};

/// What a job needs or a worker offers: sorted by name, each name once, and no amount zero.
using Resources = std::vector<Resource>;

/// Reads `gpu=1,ram=8`. Empty text is no resources.
Result<Resources> parse_resources(std::string_view text);
std::string to_string(const Resources& resources);
/// Whether they are as `parse_resources` would return them.
bool is_well_formed(const Resources& resources);

bool fits(const Resources& needs, const Resources& offers);
/// No amount goes below zero.
Resources subtract(const Resources& from, const Resources& taken);

/// What a worker has for the jobs that it fetches.
struct Offers {
  Resources free;
  /// What it has when it runs nothing, if that is more. If the next job fits this but not `free`,
  /// its needs are reserved, so that the smaller jobs behind it cannot starve it.
  Resources capacity;

  [[nodiscard]] bool empty() const { return free.empty() && capacity.empty(); }
  bool operator==(const Offers&) const = default;
};

}  // namespace muster::runtime
