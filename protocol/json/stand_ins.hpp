#pragma once

#include <string>
#include <string_view>

namespace muster::protocol {

/// JSON allows half a surrogate pair, which JavaScript writes for a string that was cut, and a
/// number of any size. nlohmann_json refuses both, so this puts stand-ins of the same length there.
std::string with_stand_ins(std::string_view text);

}  // namespace muster::protocol
