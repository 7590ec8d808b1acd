#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/model/error.hpp"

namespace muster::runtime {

inline constexpr std::uint16_t default_client_port = 7711;
inline constexpr std::uint16_t default_cluster_port = 7713;

struct Address {
  std::string host;
  std::uint16_t port = 0;

  auto operator<=>(const Address&) const = default;
};

/// Reads `HOST:PORT[,...]`. The port may be left out, and an IPv6 address stands in brackets.
Result<std::vector<Address>> parse_addresses(std::string_view text, std::uint16_t default_port);

/// Reads the one `HOST[:PORT]` by which others reach a node. A port that is left out is zero.
Result<Address> parse_advertised(std::string_view text);

std::string to_string(const Address& address);
std::string to_string(const std::vector<Address>& addresses);

/// Whether only this machine can reach a port that is bound to `host`.
bool is_loopback(const std::string& host);

}  // namespace muster::runtime
