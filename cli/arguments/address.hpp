#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/model/cluster/address.hpp"

namespace muster::cli {

using runtime::Address;

inline constexpr std::uint16_t default_port = runtime::default_client_port;

/// As `runtime::parse_addresses`, but throws `UsageError`.
std::vector<Address> parse_addresses(std::string_view text, std::uint16_t port = default_port);

}  // namespace muster::cli
