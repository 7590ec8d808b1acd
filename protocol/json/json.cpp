#include "protocol/json/json.hpp"

#include <openssl/evp.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "protocol/json/stand_ins.hpp"
#include "runtime/model/text.hpp"

namespace muster::protocol {
namespace {

using Json = nlohmann::json;

/// Builds nothing, and keeps the parser's complaint.
struct Validator {
  std::string complaint;

  static bool null() { return true; }
  static bool boolean(bool) { return true; }
  static bool number_integer(Json::number_integer_t) { return true; }
  static bool number_unsigned(Json::number_unsigned_t) { return true; }
  static bool number_float(double, const std::string&) { return true; }
  static bool string(std::string&) { return true; }
  static bool binary(Json::binary_t&) { return true; }
  static bool start_object(std::size_t) { return true; }
  static bool key(std::string&) { return true; }
  static bool end_object() { return true; }
  static bool start_array(std::size_t) { return true; }
  static bool end_array() { return true; }
  bool parse_error(std::size_t, const std::string&, const Json::exception& error) {
    const std::string_view what = error.what();
    complaint = runtime::printable(what.substr(what.find("] ") + 2));
    return false;
  }
};

/// Empty if `text` is one JSON value.
std::string fault_in(std::string_view text) {
  // The parser would take it for the end.
  if (text.find('\0') != std::string_view::npos) return "it holds a NUL";
  Validator validator;
  Json::sax_parse(text.begin(), text.end(), &validator, Json::input_format_t::json);
  return validator.complaint;
}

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

/// Removes the next value, or key, from valid JSON. Returns nothing at a closing bracket.
std::optional<Datum> take_value(std::string_view& text) {
  text.remove_prefix(text.find_first_not_of(" \t\r\n,:"));
  if (text.front() == ']' || text.front() == '}') return std::nullopt;
  const Datum::Type type = type_starting_with(text.front());
  std::size_t end = 0;
  if (type < Datum::Type::string) {
    end = std::min(text.size(), text.find_first_of(" \t\r\n,]}"));
  } else {
    bool in_string = false;
    for (std::size_t depth = 0; end == 0 || in_string || depth > 0; ++end) {
      const char byte = text[end];
      if (byte == '"') in_string = !in_string;
      if (byte == '\\') ++end;
      if (!in_string && (byte == '[' || byte == '{')) ++depth;
      if (!in_string && (byte == ']' || byte == '}')) --depth;
    }
  }
  Datum value{type, std::string{text.substr(0, end)}};
  text.remove_prefix(end);
  return value;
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

}  // namespace

std::string Datum::text() const {
  if (type != Type::string) return raw;
  if (raw.find('\\') == std::string::npos) return raw.substr(1, raw.size() - 2);
  const std::string_view quoted = raw;
  const Json string =
      Json::parse(quoted.begin(), quoted.end(), nullptr, /*allow_exceptions=*/false);
  if (string.is_string()) return string.get<std::string>();
  throw BadRequest{"a string has half of a surrogate pair, which UTF-8 cannot hold: " +
                   runtime::printable(raw, 80)};
}

Datum read_json(std::string_view text) {
  std::string fault = fault_in(text);
  if (!fault.empty()) fault = fault_in(with_stand_ins(text));
  if (!fault.empty()) throw BadRequest{"the request's body is not JSON: " + fault};
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  return take_value(text).value();
}

Members members_of(const Datum& object) {
  Members members;
  std::string_view rest = std::string_view{object.raw}.substr(1);
  while (const auto key = take_value(rest)) {
    members.emplace_back(key->text(), take_value(rest).value());
    check_count(members.size(), most_fields, "an object", "fields");
  }
  return members;
}

std::vector<Datum> items_of(const Datum& array) {
  std::vector<Datum> items;
  std::string_view rest = std::string_view{array.raw}.substr(1);
  while (auto item = take_value(rest)) {
    items.push_back(std::move(*item));
    check_count(items.size(), most_items, "a list", "items");
  }
  return items;
}

std::string json_text(std::string_view bytes) {
  if (needs_no_escape(bytes)) return '"' + std::string{bytes} + '"';
  return Json(bytes).dump(-1, ' ', false, Json::error_handler_t::replace);
}

EncodedPayload encode_payload(std::string_view bytes) {
  const bool bracketed = (bytes.starts_with('{') && bytes.ends_with('}')) ||
                         (bytes.starts_with('[') && bytes.ends_with(']'));
  if (bracketed && fault_in(bytes).empty()) return {std::string{bytes}, "json"};
  try {
    return {Json(bytes).dump(), "text"};
  } catch (const Json::type_error&) {
    return {'"' + encode_base64(bytes) + '"', "base64"};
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
