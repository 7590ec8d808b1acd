#include "protocol/json/json.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <boost/json/parse.hpp>
#include <nlohmann/json.hpp>

#include "protocol/json/scanner.hpp"
#include "runtime/model/text.hpp"

namespace muster::protocol {
namespace {

using Json = nlohmann::json;

Datum::Type type_starting_with(char first) {
  switch (first) {
    case 'n': return Datum::Type::null;
    case 't':
    case 'f': return Datum::Type::boolean;
    case '"': return Datum::Type::string;
    case '[': return Datum::Type::array;
    case '{': return Datum::Type::object;
    default: return Datum::Type::number;
  }
}

void check_count(std::size_t count, std::size_t limit, const char* whole, const char* parts) {
  if (count <= limit) return;
  throw BadRequest{whole + (" may have " + std::to_string(limit)) + ' ' + parts,
                   runtime::ErrorCode::too_big};
}

bool needs_no_escape(std::string_view bytes) {
  return std::ranges::all_of(
      bytes, [](char byte) { return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\'; });
}

std::string in_quotes(std::string_view text) {
  std::string json(text.size() + 2, '"');
  text.copy(json.data() + 1, text.size());
  return json;
}

}  // namespace

std::string Datum::text() const {
  if (type != Type::string) return raw;
  if (raw.find('\\') == std::string::npos) return raw.substr(1, raw.size() - 2);
  boost::system::error_code error;
  const boost::json::value string = boost::json::parse(raw, error);
  if (!error) return std::string{string.get_string()};
  throw BadRequest{"a string has half of a surrogate pair, which UTF-8 cannot hold: " +
                   runtime::printable(raw, 80)};
}

std::optional<Datum> take_datum(std::string_view& text) {
  const std::string_view raw = take_value(text);
  if (raw.empty()) return std::nullopt;
  return Datum{type_starting_with(raw.front()), std::string{raw}};
}

Datum read_json(std::string_view text) {
  auto fault = find_syntax_fault(text);
  if (fault) fault = find_syntax_fault(with_stand_ins(text));
  if (fault)
    throw BadRequest{"the request's body is not JSON: " + runtime::printable(fault->message)};
  return take_datum(text).value();
}

Members members_of(const Datum& object) {
  Members members;
  std::string_view rest = std::string_view{object.raw}.substr(1);
  while (const auto key = take_datum(rest)) {
    members.emplace_back(key->text(), take_datum(rest).value());
    check_count(members.size(), most_fields, "an object", "fields");
  }
  return members;
}

std::vector<Datum> items_of(const Datum& array) {
  std::vector<Datum> items;
  std::string_view rest = std::string_view{array.raw}.substr(1);
  while (auto item = take_datum(rest)) {
    items.push_back(std::move(*item));
    check_count(items.size(), most_items, "a list", "items");
  }
  return items;
}

bool is_utf8(std::string_view bytes) try {
  return needs_no_escape(bytes) || !Json(bytes).dump().empty();
} catch (const Json::type_error&) {
  return false;
}

std::string json_text(std::string_view bytes) {
  if (needs_no_escape(bytes)) return in_quotes(bytes);
  return Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace);
}

EncodedPayload encode_payload(std::string_view bytes) {
  const bool bracketed = (bytes.starts_with('{') && bytes.ends_with('}')) ||
                         (bytes.starts_with('[') && bytes.ends_with(']'));
  if (bracketed && !find_syntax_fault(bytes)) return {std::string{bytes}, "json"};
  if (needs_no_escape(bytes)) return {in_quotes(bytes), "text"};
  try {
    return {Json(bytes).dump(), "text"};
  } catch (const Json::type_error&) {
    return {in_quotes(encode_base64(bytes)), "base64"};
  }
}

std::string encode_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                              reinterpret_cast<const unsigned char*>(bytes.data()),
                              static_cast<int>(bytes.size())));
  return text;
}

std::optional<std::string> decode_base64(std::string_view text) {
  std::string bytes(text.size() / 4 * 3 + 3, '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()),
                                   reinterpret_cast<const unsigned char*>(text.data()),
                                   static_cast<int>(text.size()));
  const int padding = text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0;
  if (size < padding) return std::nullopt;
  bytes.resize(size - padding);
  // OpenSSL overlooks some mistakes.
  if (encode_base64(bytes) != text) return std::nullopt;
  return bytes;
}

}  // namespace muster::protocol
