#pragma once

#include <chrono>
#include <cstdint>
#include <cstring>
#include <optional>
#include <string>

namespace muster::bench {

using Clock = std::chrono::steady_clock;

/// Which job this is, and when it was sent.
struct Stamp {
  std::uint32_t producer;
  std::uint32_t sequence;
  Clock::rep sent;
};

/// The stamp, then letters derived from it: checkable, and hard to compress.
inline std::string make_body(Stamp stamp, std::size_t size) {
  std::string body(size, '\0');
  std::memcpy(body.data(), &stamp, sizeof stamp);
  std::uint64_t state = stamp.sent ^ (std::uint64_t{stamp.producer} << 32 | stamp.sequence);
  for (std::size_t i = sizeof stamp; i < size; ++i) {
    state = state * 6364136223846793005U + 1442695040888963407U;  // Knuth's 64-bit generator.
    body[i] = static_cast<char>('0' + (state >> 58));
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

}  // namespace muster::bench
