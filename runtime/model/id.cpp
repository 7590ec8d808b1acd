#include "runtime/model/id.hpp"

#include <array>

#include "runtime/model/random.hpp"
#include "runtime/model/text.hpp"

namespace muster::runtime {
namespace {

constexpr std::string_view blank_id = "D-00000000-000000000000000000000000-0000";
constexpr std::string_view digits =
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

constexpr std::array<std::uint8_t, 256> digit_values = [] {
  std::array<std::uint8_t, 256> values{};
  values.fill(UINT8_MAX);
  for (std::size_t i = 0; i < digits.size(); ++i) values[digits[i]] = static_cast<std::uint8_t>(i);
  return values;
}();

/// A number at a fixed place in an id.
template <std::size_t Offset, std::size_t Width, unsigned Base>
struct Field {
  static void write(std::string& text, std::uint64_t value) {
    char* field = text.data() + Offset;  // It is all zeros so far.
    for (std::size_t i = Width; value > 0 && i-- > 0; value /= Base)
      field[i] = digits[value % Base];
  }

  template <class T>
  static bool read(std::string_view text, T& field) {
    T value = 0;
    for (const char letter : text.substr(Offset, Width)) {
      const unsigned digit = digit_values[static_cast<unsigned char>(letter)];
      if (digit >= Base || __builtin_mul_overflow(value, Base, &value) ||
          __builtin_add_overflow(value, digit, &value)) {
        return false;
      }
    }
    field = value;
    return true;
  }
};

using OriginField = Field<2, 8, 16>;
using NonceField = Field<11, 11, 62>;
using ShardField = Field<22, 2, 62>;
using NumberField = Field<24, 11, 62>;
using TailField = Field<36, 4, 16>;

// A UUID has 122 bits beside its version and its variant: 42 of the nonce, the shard and the
// number. The nonce masks the other two, so that all of it looks random.
constexpr std::string_view blank_uuid = "00000000-0000-4000-8000-000000000000";
constexpr std::uint64_t uuid_nonce_bits = (std::uint64_t{1} << 42) - 1;
constexpr unsigned uuid_variant = 0x8000;
using UuidNumberHigh = Field<0, 8, 16>;
using UuidShard = Field<9, 4, 16>;
using UuidNonceHigh = Field<15, 3, 16>;
using UuidNonceMiddle = Field<19, 4, 16>;  // With the variant.
using UuidNonceLow = Field<24, 4, 16>;
using UuidNumberLow = Field<28, 8, 16>;

JobId masked(JobId id) {
  Random mask{id.nonce};
  id.number ^= mask.next();
  id.shard ^= static_cast<ShardId>(mask.next());
  return id;
}

std::optional<JobId> parse_uuid(std::string_view given) {
  if (given.size() != blank_uuid.size()) return std::nullopt;
  std::string text{given};
  for (char& letter : text) {
    if (letter >= 'A' && letter <= 'F') letter += 'a' - 'A';
  }
  std::array<std::uint64_t, 2> number{};
  std::array<std::uint64_t, 3> nonce{};
  ShardId shard = 0;
  if (!UuidNumberHigh::read(text, number[0]) || !UuidNumberLow::read(text, number[1]) ||
      !UuidShard::read(text, shard) || !UuidNonceHigh::read(text, nonce[0]) ||
      !UuidNonceMiddle::read(text, nonce[1]) || !UuidNonceLow::read(text, nonce[2]))
    return std::nullopt;
  const JobId id = masked({.shard = shard,
                           .number = number[0] << 32 | number[1],
                           .nonce = nonce[0] << 30 | (nonce[1] & 0x3fff) << 16 | nonce[2]});
  return to_uuid(id) == text ? std::optional{id} : std::nullopt;
}

}  // namespace

std::string to_string(const JobId& id) {
  std::string text{blank_id};
  OriginField::write(text, id.origin);
  NonceField::write(text, id.nonce);
  ShardField::write(text, id.shard);
  NumberField::write(text, id.number);
  TailField::write(text, id.tail);
  return text;
}

std::string to_string(const JobRef& ref) {
  if (!ref.fence) return to_string(ref.id);
  return to_string(ref.id) + ':' + std::to_string(static_cast<std::uint64_t>(*ref.fence));
}

JobId abbreviated(const JobId& id) {
  return {.shard = id.shard, .number = id.number, .nonce = id.nonce & uuid_nonce_bits};
}

std::string to_uuid(const JobId& id) {
  const JobId bits = masked(abbreviated(id));
  std::string text{blank_uuid};
  UuidNumberHigh::write(text, bits.number >> 32);
  UuidNumberLow::write(text, bits.number & UINT32_MAX);
  UuidShard::write(text, bits.shard);
  UuidNonceHigh::write(text, bits.nonce >> 30);
  UuidNonceMiddle::write(text, uuid_variant | (bits.nonce >> 16 & 0x3fff));
  UuidNonceLow::write(text, bits.nonce & UINT16_MAX);
  return text;
}

Result<JobId> parse_job_id(std::string_view text) {
  if (const auto id = parse_uuid(text)) return *id;
  if (text.size() != blank_id.size() || !text.starts_with("D-") || text[10] != '-' ||
      text[35] != '-') {
    return Error{ErrorCode::bad_id, "'" + printable(text, 80) + "' is not a job id"};
  }
  JobId id;
  const bool ours = OriginField::read(text, id.origin) && NonceField::read(text, id.nonce) &&
                    ShardField::read(text, id.shard) && NumberField::read(text, id.number) &&
                    TailField::read(text, id.tail);
  return ours ? id : JobId{};
}

Result<JobRef> parse_job_ref(std::string_view text) {
  JobRef ref;
  if (text.size() > blank_id.size() && text[blank_id.size()] == ':') {
    const auto fence = parse_number(text.substr(blank_id.size() + 1));
    if (!fence) return Error{ErrorCode::bad_id, "'" + printable(text, 80) + "' is not a token"};
    ref.fence = Fence{*fence};
    text = text.substr(0, blank_id.size());
  }
  auto id = parse_job_id(text);
  if (!id) return id.error();
  ref.id = *id;
  return ref;
}

std::string node_name(NodeId node) {
  std::string name(40, '0');
  Random filler{node};
  Field<0, 16, 16>::write(name, node);
  Field<16, 16, 16>::write(name, filler.next());
  Field<32, 8, 16>::write(name, filler.next());
  return name;
}

std::uint64_t stable_hash(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return hash;
}

ShardId shard_of_queue(std::string_view queue, ShardId shards, ShardId part) {
  return static_cast<ShardId>((part_of_key(queue, shards) + part) % shards);
}

ShardId part_of_key(std::string_view key, ShardId width) {
  // With its high half folded in: the low bits alone depend on few bits of the name.
  const std::uint64_t hash = stable_hash(key);
  return static_cast<ShardId>((hash ^ hash >> 32) % width);
}

}  // namespace muster::runtime
