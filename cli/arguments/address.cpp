#include "cli/arguments/address.hpp"

#include "cli/failure.hpp"

namespace muster::cli {

std::vector<Address> parse_addresses(std::string_view text, std::uint16_t port) {
  auto addresses = runtime::parse_addresses(text, port);
  if (!addresses) throw UsageError{addresses.error().message};
  return std::move(*addresses);
}

}  // namespace muster::cli
