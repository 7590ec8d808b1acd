#pragma once

// A topic's records are stored and sent in one form, one after another, so that reading them is
// copying bytes. Each is four numbers in LEB128, then its key and its body:
//
//   wall time in ms, elapsed time in ms, 2 * the key's length + is_event, the body's length
//
// With `has_message` added to the third, a fifth is the length of a `Message` after the body.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "runtime/model/topic.hpp"

namespace muster::runtime {

/// One record, within bytes that someone else owns.
struct RecordView {
  std::string_view key;
  std::string_view body;
  Millis wall{0};     ///< Since 1970. It never goes back within a partition.
  Millis elapsed{0};  ///< On the shard's elapsed clock, which drives retention.
  bool is_event = false;
  std::string_view packed;   ///< All of it, once it has been unpacked.
  std::string_view message;  ///< Encoded, or empty.
};

/// The most that packing adds to a key, a body and a message.
inline constexpr std::size_t record_overhead = 40;
/// Above twice the length of any key.
inline constexpr std::uint64_t has_message = 1 << 13;

inline void pack_record(std::string& out, const RecordView& record) {
  std::array<char, record_overhead> head;
  char* next = head.data();
  const auto number = [&next](std::uint64_t value) {
    for (; value >= 0x80; value >>= 7) *next++ = static_cast<char>(value | 0x80);
    *next++ = static_cast<char>(value);
  };
  number(record.wall.count());
  number(record.elapsed.count());
  number(record.key.size() << 1 | (record.is_event ? 1U : 0U) |
         (record.message.empty() ? 0 : has_message));
  number(record.body.size());
  if (!record.message.empty()) number(record.message.size());
  out.append(head.data(), next - head.data()).append(record.key).append(record.body);
  out.append(record.message);
}

/// Takes the first record off `packed`. Whatever the bytes are, it stays within them.
inline RecordView unpack_record(std::string_view& packed) {
  const char* next = packed.data();
  const char* const end = next + packed.size();
  const auto number = [&] {
    std::uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && next != end; shift += 7) {
      const auto byte = static_cast<unsigned char>(*next++);
      value |= std::uint64_t{byte & 0x7fU} << shift;
      if (byte < 0x80) break;
    }
    return value;
  };
  const auto bytes = [&](std::uint64_t size) {
    const std::string_view taken{next, std::min<std::size_t>(size, end - next)};
    next += taken.size();
    return taken;
  };
  RecordView record;
  record.wall = Millis{number()};
  record.elapsed = Millis{number()};
  const std::uint64_t key = number();
  const std::uint64_t body = number();
  const std::uint64_t message = (key & has_message) != 0 ? number() : 0;
  record.is_event = (key & 1) == 1;
  record.key = bytes((key & ~has_message) >> 1);
  record.body = bytes(body);
  record.message = bytes(message);
  record.packed = packed.substr(0, next - packed.data());
  packed.remove_prefix(record.packed.size());
  return record;
}

/// Calls `visit(offset, record)` for each record of a run.
template <class Visit>
void for_each_record(const RecordRun& run, const Visit& visit) {
  std::string_view rest = run.packed;
  for (std::uint32_t n = 0; n < run.count; ++n) visit(run.first + n, unpack_record(rest));
}

inline std::size_t count_records(const Records& records) {
  std::size_t count = 0;
  for (const RecordRun& run : records.runs) count += run.count;
  return count;
}

}  // namespace muster::runtime
