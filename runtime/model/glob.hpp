#pragma once

#include <string_view>

namespace muster::runtime {

/// `*` is any bytes, `?` is one, `[a-c]` and `[!a-c]` are one of a set, and `\` makes the next
/// literal. Unlike fnmatch it reads past a NUL, and takes at most the product of the two lengths.
bool matches_glob(std::string_view glob, std::string_view text);

/// Whether it can match anything but itself.
inline bool is_glob(std::string_view text) { return text.find_first_of("*?[\\") != text.npos; }

}  // namespace muster::runtime
