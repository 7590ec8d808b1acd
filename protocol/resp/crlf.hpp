#pragma once

#include <string_view>

namespace muster::protocol {

/// Ends each line of the protocol.
inline constexpr std::string_view crlf = "\r\n";

}  // namespace muster::protocol
