#pragma once

// The encoding of everything that Muster stores, logs or sends to another node.
//
//   unsigned, bool, enum    LEB128
//   signed, duration, time  zigzag, then LEB128
//   string, vector          the length, then the bytes or items
//   array                   the items
//   optional, box           0, or 1 and the value
//   variant                 the alternative's number, then its value
//   struct                  the number of fields, then the fields in declaration order,
//                           without the unset `Since` fields at its end
//
// So a type may gain fields, alternatives and enumerators at its end, and may change in no other
// way. A field that older data lacks keeps its default; data with more fields or
// alternatives than we know is refused. So that older versions can go on reading, what is new names
// its feature level: see level.hpp.

#include <optional>
#include <string>
#include <string_view>

namespace muster::runtime {

// These are slow to compile, so each type is instantiated in one file: see encoder.hpp.

/// Appends `value` to `out`.
template <class T>
void encode_to(std::string& out, const T& value);

/// Returns nothing unless `bytes` are exactly one value.
template <class T>
std::optional<T> decode(std::string_view bytes);

template <class T>
std::string encode(const T& value) {
  std::string out;
  encode_to(out, value);
  return out;
}

}  // namespace muster::runtime
