#include "runtime/model/cluster/address.hpp"

#include <arpa/inet.h>

#include "runtime/model/text.hpp"

namespace muster::runtime {
namespace {

std::string_view trim(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return text;
}

Result<Address> parse_address(std::string_view text, std::uint16_t default_port) {
  const std::size_t colon = text.ends_with(']') ? text.npos : text.rfind(':');
  std::string_view host = text.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  if (bracketed) host = host.substr(1, host.size() - 2);
  const auto port =
      colon == text.npos ? default_port : parse_number(text.substr(colon + 1)).value_or(0);

  if (host.empty() || host.find_first_of(bracketed ? "/[] " : "/[] :") != host.npos ||
      printable(host, 253) != host || port == 0 || port > UINT16_MAX) {
    const std::string example = std::to_string(default_port);
    return Error{ErrorCode::invalid, "'" + printable(text) +
                                         "' is not a server's address, such as 127.0.0.1:" +
                                         example + " or [::1]:" + example};
  }
  return Address{std::string{host}, static_cast<std::uint16_t>(port)};
}

}  // namespace

Result<std::vector<Address>> parse_addresses(std::string_view text, std::uint16_t default_port) {
  std::vector<Address> addresses;
  for (;;) {
    const std::size_t comma = text.find(',');
    auto address = parse_address(trim(text.substr(0, comma)), default_port);
    if (!address) return address.error();
    addresses.push_back(std::move(*address));
    if (comma == text.npos) return addresses;
    text.remove_prefix(comma + 1);
  }
}

Result<Address> parse_advertised(std::string_view text) {
  auto address = parse_address(trim(text), default_cluster_port);
  if (!address) return address;
  const std::string& host = address->host;
  if (host == "0.0.0.0" || host == "::" || host.find(',') != host.npos) {
    return Error{ErrorCode::invalid,
                 "'" + printable(text) + "' is not one address that other nodes can dial"};
  }
  if (text.find(':', text.find(host) + host.size()) == text.npos) address->port = 0;
  return address;
}

std::string to_string(const Address& address) {
  const bool is_ipv6 = address.host.find(':') != std::string::npos;
  return (is_ipv6 ? '[' + address.host + ']' : address.host) + ':' + std::to_string(address.port);
}

std::string to_string(const std::vector<Address>& addresses) {
  std::string text;
  for (const Address& address : addresses) {
    if (!text.empty()) text += ',';
    text += to_string(address);
  }
  return text;
}

bool is_loopback(const std::string& host) {
  in_addr ipv4{};
  in6_addr ipv6{};
  if (inet_pton(AF_INET, host.c_str(), &ipv4) == 1) {
    return ntohl(ipv4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (inet_pton(AF_INET6, host.c_str(), &ipv6) == 1) return IN6_IS_ADDR_LOOPBACK(&ipv6);
  return host == "localhost";
}

}  // namespace muster::runtime
