#pragma once

// JSON as text. A payload must keep its bytes, with its order, its spacing and every digit of its
// numbers, so documents are checked and cut up, and never turned into trees.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/model/error.hpp"

namespace muster::protocol {

inline constexpr std::size_t most_fields = 256;
inline constexpr std::size_t most_items = 100'000;

/// Thrown for JSON that is not what it should be.
struct BadRequest {
  std::string message;
  runtime::ErrorCode code = runtime::ErrorCode::invalid;
  bool is_well_formed = false;  ///< Each field has the right name and type, but a value is wrong.
};

/// One value of a request.
struct Datum {
  /// What comes from a URL is `untyped`.
  enum class Type : std::uint8_t { untyped, null, boolean, number, string, array, object };

  Type type{};
  std::string raw;  ///< As it was written.

  /// A string's contents; of anything else, `raw`. Throws `BadRequest` if UTF-8 cannot hold them.
  [[nodiscard]] std::string text() const;
};

using Members = std::vector<std::pair<std::string, Datum>>;

/// Takes the next value or key off text that has no fault. Gives nothing at a closing bracket.
std::optional<Datum> take_datum(std::string_view& text);

// These three throw `BadRequest`.
Datum read_json(std::string_view text);
Members members_of(const Datum& object);
std::vector<Datum> items_of(const Datum& array);

bool is_utf8(std::string_view bytes);

/// A JSON string, in which whatever is not UTF-8 has been replaced.
std::string json_text(std::string_view bytes);

struct EncodedPayload {
  std::string json;
  std::string_view encoding;
};

EncodedPayload encode_payload(std::string_view bytes);
std::string encode_base64(std::string_view bytes);
/// Returns nothing unless `text` is base64, with its padding.
std::optional<std::string> decode_base64(std::string_view text);

}  // namespace muster::protocol
