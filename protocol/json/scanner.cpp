#include "protocol/json/scanner.hpp"

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

namespace muster::protocol {
namespace {

/// Builds nothing, and keeps the parser's complaint.
struct Validator {
  bool takes_any_value = true;  ///< Until the opening brace, if there must be one.
  std::optional<SyntaxFault> fault;

  [[nodiscard]] bool null() const { return takes_any_value; }
  [[nodiscard]] bool boolean(bool) const { return takes_any_value; }
  [[nodiscard]] bool number_integer(std::int64_t) const { return takes_any_value; }
  [[nodiscard]] bool number_unsigned(std::uint64_t) const { return takes_any_value; }
  [[nodiscard]] bool number_float(double, const std::string&) const { return takes_any_value; }
  [[nodiscard]] bool string(std::string&) const { return takes_any_value; }
  [[nodiscard]] bool start_array(std::size_t) const { return takes_any_value; }
  bool start_object(std::size_t) { return takes_any_value = true; }
  static bool binary(nlohmann::json::binary_t&) { return true; }
  static bool key(std::string&) { return true; }
  static bool end_object() { return true; }
  static bool end_array() { return true; }
  bool parse_error(std::size_t read, const std::string&, const nlohmann::json::exception& error) {
    const std::string what = error.what();
    fault = {SyntaxFault::Kind::parser, read - 1, what.substr(what.find("] ") + 2)};
    return false;
  }
};

/// The same for Boost's parser, which takes a sixth of the time, but says less of a fault.
struct QuickValidator {
  static constexpr std::size_t max_object_size = SIZE_MAX, max_array_size = SIZE_MAX,
                               max_key_size = SIZE_MAX, max_string_size = SIZE_MAX;

  static bool on_document_begin(auto&&...) { return true; }
  static bool on_document_end(auto&&...) { return true; }
  static bool on_object_begin(auto&&...) { return true; }
  static bool on_object_end(auto&&...) { return true; }
  static bool on_array_begin(auto&&...) { return true; }
  static bool on_array_end(auto&&...) { return true; }
  static bool on_key_part(boost::json::string_view, auto&&...) { return true; }
  static bool on_key(boost::json::string_view, auto&&...) { return true; }
  static bool on_string_part(boost::json::string_view, auto&&...) { return true; }
  static bool on_string(boost::json::string_view, auto&&...) { return true; }
  static bool on_number_part(boost::json::string_view, auto&&...) { return true; }
  static bool on_int64(auto, boost::json::string_view, auto&&) { return true; }
  static bool on_uint64(auto, boost::json::string_view, auto&&) { return true; }
  static bool on_bool(auto&&...) { return true; }
  static bool on_null(auto&&...) { return true; }
  static bool on_comment_part(boost::json::string_view, auto&&...) { return true; }
  static bool on_comment(boost::json::string_view, auto&&...) { return true; }
  bool on_double(double number, boost::json::string_view, auto&&) {
    may_overflow |= std::isnan(number) || std::abs(number) > 1e300;
    return true;
  }

  bool may_overflow = false;
};

/// If not, it has a fault, or is very deep, or has a number that nlohmann_json may find too large.
bool is_ordinary_json(std::string_view text) {
  boost::json::parse_options options;
  options.max_depth = 128;
  boost::json::basic_parser<QuickValidator> parser{options};
  boost::system::error_code error;
  const std::size_t read = parser.write_some(false, text.data(), text.size(), error);
  return !error && read == text.size() && !parser.handler().may_overflow;
}

/// The text must start with a whole comment.
std::size_t comment_size(std::string_view text) {
  return text[1] == '/' ? text.find_first_of("\r\n") : text.find("*/", 2) + 2;
}

/// Of the whole string that starts at `opening`.
std::size_t closing_quote(std::string_view text, std::size_t opening) {
  for (std::size_t quote = opening;;) {
    quote = text.find('"', quote + 1);
    const std::size_t backslashes = quote - 1 - text.find_last_not_of('\\', quote - 1);
    if (backslashes % 2 == 0) return quote;
  }
}

/// The code unit of the `\uXXXX` that `text` starts with, or else 0.
unsigned escaped_unit(std::string_view text) {
  if (text.size() < 6 || !text.starts_with("\\u")) return 0;
  unsigned unit = 0;
  const char* const end = text.data() + 6;
  return std::from_chars(text.data() + 2, end, unit, 16).ptr == end ? unit : 0;
}

}  // namespace

std::optional<SyntaxFault> find_syntax_fault(std::string_view text, JsonSyntax syntax) {
  const bool is_object = syntax == JsonSyntax::object_with_comments;
  if ((!is_object || text.starts_with('{')) && is_ordinary_json(text)) return std::nullopt;
  // The parser would take it for the end, and accept whatever follows.
  if (const std::size_t zero = text.find('\0'); zero != text.npos)
    return SyntaxFault{SyntaxFault::Kind::nul, zero, "it holds a NUL"};
  using nlohmann::json;
  Validator validator{.takes_any_value = !is_object};
  const bool accepted = json::sax_parse(text.begin(), text.end(), &validator,
                                        json::input_format_t::json, true, is_object);
  if (accepted || validator.fault) return validator.fault;
  return SyntaxFault{SyntaxFault::Kind::no_object, text.size() - skip_to_value(text).size(),
                     "expected an object in braces"};
}

std::string with_stand_ins(std::string_view text) {
  std::string copy{text};
  bool in_string = false;
  for (std::size_t at = 0, length = 1; at < text.size(); at += length) {
    const std::string_view rest = text.substr(at);
    length = 1;
    if (rest[0] == '"') {
      in_string = !in_string;
    } else if (in_string && rest[0] == '\\') {
      const unsigned unit = escaped_unit(rest);
      const bool is_pair =
          (unit & 0xfc00) == 0xd800 && (escaped_unit(rest.substr(6)) & 0xfc00) == 0xdc00;
      length = is_pair ? 12 : 2;
      if (!is_pair && (unit & 0xf800) == 0xd800) copy.replace(at, 6, "\\ufffd");
    } else if (!in_string && rest[0] >= '0' && rest[0] <= '9') {
      const std::string number{rest.substr(0, rest.find_first_not_of("0123456789.eE+-"))};
      length = number.size();
      char* end = nullptr;
      const bool overflows = std::isinf(std::strtod(number.c_str(), &end));
      if (overflows && *end == '\0') copy.replace(at, length, length, ' ').at(at) = '0';
    }
  }
  return copy;
}

std::string_view skip_to_value(std::string_view text) {
  for (;; text.remove_prefix(comment_size(text))) {
    // The last three are a byte order mark, which the parser lets pass.
    text.remove_prefix(text.find_first_not_of(" \t\r\n,:\xEF\xBB\xBF"));
    if (text.front() != '/') return text;
  }
}

std::string_view take_value(std::string_view& text) {
  text = skip_to_value(text);
  std::size_t end = 0;
  if (text.front() == '"' || text.front() == '[' || text.front() == '{') {
    for (std::size_t depth = 0; end == 0 || depth > 0; ++end) {
      const char byte = text[end];
      if (byte == '"') end = closing_quote(text, end);
      if (byte == '/') end += comment_size(text.substr(end)) - 1;
      if (byte == '[' || byte == '{') ++depth;
      if (byte == ']' || byte == '}') --depth;
    }
  } else {
    end = std::min(text.size(), text.find_first_of(" \t\r\n,]}/"));
  }
  const std::string_view value = text.substr(0, end);
  text.remove_prefix(end);
  return value;
}

}  // namespace muster::protocol
