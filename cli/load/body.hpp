#pragma once

#include <algorithm>
#include <chrono>
#include <compare>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

#include "runtime/model/random.hpp"

namespace muster::load {

using Clock = std::chrono::steady_clock;

/// Which job this is, and when it was sent.
struct Stamp {
  std::uint32_t producer;
  std::uint32_t sequence;
  Clock::rep sent;

  auto operator<=>(const Stamp&) const = default;
};

/// The stamp, then letters derived from it: checkable, and hard to compress.
inline std::string make_body(Stamp stamp, std::size_t size) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  std::string body(size, '\0');
  std::memcpy(body.data(), &stamp, sizeof stamp);
  runtime::Random random{stamp.sent ^ (std::uint64_t{stamp.producer} << 32 | stamp.sequence)};
  for (std::size_t i = sizeof stamp; i < size; i += sizeof each_byte) {
    const std::uint64_t letters = (random.next() & 63 * each_byte) + '0' * each_byte;
    std::memcpy(body.data() + i, &letters, std::min(sizeof letters, size - i));
  }
  return body;
}

/// The stamp of a body that is intact.
inline std::optional<Stamp> check_body(const std::string& body, std::size_t size) {
  if (body.size() != size) return std::nullopt;
  Stamp stamp{};
  std::memcpy(&stamp, body.data(), sizeof stamp);
  if (body != make_body(stamp, size)) return std::nullopt;
  return stamp;
}

}  // namespace muster::load
