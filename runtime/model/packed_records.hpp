#pragma once

// A topic's records are stored and sent in one form, one after another, so that reading them is
// copying bytes. Each is four numbers in LEB128, then its key and its body:
//
//   wall time in ms, elapsed time in ms, 2 * the key's length + is_event, the body's length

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
  std::string_view packed;  ///< All of it, once it has been unpacked.
};

/// The most that packing adds to a key and a body.
inline constexpr std::size_t record_overhead = 40;

inline void pack_record(std::string& out, const RecordView& record) {
  std::array<char, record_overhead> head;
  char* next = head.data();
  for (std::uint64_t value : {static_cast<std::uint64_t>(record.wall.count()),
                              static_cast<std::uint64_t>(record.elapsed.count()),
                              std::uint64_t{record.key.size() << 1 | (record.is_event ? 1U : 0U)},
                              std::uint64_t{record.body.size()}}) {
    for (; value >= 0x80; value >>= 7) *next++ = static_cast<char>(value | 0x80);
    *next++ = static_cast<char>(value);
  }
  out.append(head.data(), next - head.data()).append(record.key).append(record.body);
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
  record.is_event = (key & 1) == 1;
  record.key = bytes(key >> 1);
  record.body = bytes(body);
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
