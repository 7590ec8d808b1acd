#include "gateways/resp/parser.hpp"

#include <algorithm>
#include <charconv>

#include "protocol/resp/crlf.hpp"
#include "runtime/model/text.hpp"

namespace muster::resp {
namespace {

using protocol::crlf;

constexpr std::string_view blanks = " \t\r";
constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
constexpr std::size_t header_bytes = 32;

bool is_blank(char byte) { return blanks.find(byte) != std::string_view::npos; }

char pop(std::string_view& text) {
  const char first = text.front();
  text.remove_prefix(1);
  return first;
}

/// Reads what follows a backslash between double quotes.
char unescape(std::string_view& text) {
  const char letter = pop(text);
  if (letter == 'x' && text.size() >= 2) {
    std::uint8_t byte = 0;
    if (std::from_chars(text.data(), text.data() + 2, byte, 16).ptr == text.data() + 2) {
      text.remove_prefix(2);
      return static_cast<char>(byte);
    }
  }
  switch (letter) {
    case 'n': return '\n';
    case 'r': return '\r';
    case 't': return '\t';
    case 'b': return '\b';
    case 'a': return '\a';
    default: return letter;
  }
}

/// Returns false unless the quote is closed, and the word ends there.
bool read_quoted(std::string_view& line, char quote, protocol::PackedWords& request) {
  while (!line.empty()) {
    char byte = pop(line);
    if (byte == quote) return line.empty() || is_blank(line.front());
    if (byte == '\\' && !line.empty() && (quote == '"' || line.front() == quote)) {
      byte = unescape(line);
    }
    request.extend_word(byte);
  }
  return false;
}

/// Returns false if the quotes are unbalanced.
bool split_words(std::string_view line, protocol::PackedWords& request) {
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of(blanks), line.size()));
    if (line.empty()) return true;
    while (!line.empty() && !is_blank(line.front())) {
      const char byte = pop(line);
      if (byte != '"' && byte != '\'') {
        request.extend_word(byte);
      } else if (!read_quoted(line, byte, request)) {
        return false;
      }
    }
    request.end_word();
  }
}

/// A web page can make a browser send a request here, whose body would then run as commands.
/// Every such request has one of these lines ahead of its body.
bool is_http(std::string_view line) {
  return runtime::equal_ignoring_case(line.substr(0, 5), "POST ") ||
         runtime::equal_ignoring_case(line.substr(0, 5), "Host:");
}

bool take_crlf(std::string_view& input) {
  if (input.size() < 2 || input[0] != '\r' || input[1] != '\n') return false;
  input.remove_prefix(2);
  return true;
}

/// Takes a line such as "$12", with up to five digits.
inline bool take_short_header(std::string_view& input, char type, std::size_t& number) {
  constexpr std::size_t most_digits = 5;
  if (input.empty() || input.front() != type) return false;
  std::size_t end = 1;
  for (number = 0;
       end <= most_digits && end < input.size() && input[end] >= '0' && input[end] <= '9'; ++end)
    number = 10 * number + (input[end] - '0');
  input.remove_prefix(end);
  return end > 1 && take_crlf(input);
}

bool take_request(std::string_view& input, std::string_view name) {
  std::size_t words = 0;
  if (!take_short_header(input, '*', words) || words == 0) return false;
  for (std::size_t word = 0, length = 0; word < words; ++word) {
    if (!take_short_header(input, '$', length) || length > input.size()) return false;
    if (word == 0 && input.substr(0, length) != name) return false;
    input.remove_prefix(length);
    if (!take_crlf(input)) return false;
  }
  return true;
}

}  // namespace

std::size_t skip_requests(std::string_view& input, std::string_view name, std::size_t most) {
  std::size_t count = 0;
  for (; count < most; ++count) {
    std::string_view rest = input.substr(0, limits::small_addition_bytes);
    const std::size_t size = rest.size();
    if (!take_request(rest, name)) break;
    input.remove_prefix(size - rest.size());
  }
  return count;
}

Parser::Outcome Parser::parse(std::string_view& input) {
  while (true) {
    if (expect_ == Expect::request) request_.clear();
    if (input.empty()) return Outcome::incomplete;
    if (const Step outcome = step(input)) return *outcome;
  }
}

Parser::Step Parser::step(std::string_view& input) {
  switch (expect_) {
    case Expect::request: return input.front() == '*' ? read_count(input) : read_inline(input);
    case Expect::length: return read_length(input);
    case Expect::payload: return read_payload(input);
    case Expect::terminator: break;
  }
  return read_terminator(input);
}

Parser::Step Parser::read_inline(std::string_view& input) {
  const std::size_t end = input.substr(0, limits::inline_bytes).find('\n');
  if (end == std::string_view::npos) {
    if (input.size() < limits::inline_bytes) return Outcome::incomplete;
    return fail("too big inline request; the limit is " + std::to_string(limits::inline_bytes) +
                " bytes");
  }
  std::string_view line = input.substr(0, end);
  input.remove_prefix(end + 1);
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  if (is_http(line)) return Outcome::http;
  if (!split_words(line, request_)) return fail("unbalanced quotes in request");
  return request_.size() == 0 ? Step{} : Outcome::request;
}

Parser::Step Parser::read_count(std::string_view& input) {
  std::int64_t count = 0;
  if (const Step outcome = read_header(input, "multibulk", count)) return outcome;
  if (count <= 0) return {};
  if (static_cast<std::size_t>(count) > limits::arguments) {
    return fail("invalid multibulk length; a command may have " +
                std::to_string(limits::arguments) + " arguments");
  }
  words_left_ = count;
  skipping_ = false;
  expect_ = Expect::length;
  return {};
}

Parser::Step Parser::read_length(std::string_view& input) {
  if (input.front() != '$') {
    return fail("expected '$', got '" + runtime::printable(input.substr(0, 1)) + "'");
  }
  std::int64_t length = 0;
  if (const Step outcome = read_header(input, "bulk", length)) return outcome;
  if (length < 0 || static_cast<std::size_t>(length) > limits::skippable_bytes) {
    return fail("invalid bulk length; an argument may have " +
                std::to_string(limits::argument_bytes) + " bytes");
  }
  bytes_left_ = length;
  expect_ = Expect::payload;
  if (skipping_) return {};
  if (bytes_left_ > limits::argument_bytes) {
    return skip("an argument has ", bytes_left_, limits::argument_bytes);
  }
  if (const std::size_t total = request_.bytes() + bytes_left_; total > limits::request_bytes) {
    return skip("the command has at least ", total, limits::request_bytes);
  }
  return {};
}

Parser::Step Parser::read_payload(std::string_view& input) {
  const std::string_view part = input.substr(0, bytes_left_);
  if (!skipping_) request_.extend_word(part);
  input.remove_prefix(part.size());
  bytes_left_ -= part.size();
  if (bytes_left_ == 0) expect_ = Expect::terminator;
  return {};
}

Parser::Step Parser::read_terminator(std::string_view& input) {
  if (!input.starts_with(crlf)) {
    if (crlf.starts_with(input)) return Outcome::incomplete;
    return fail("a bulk string does not end where its length says");
  }
  input.remove_prefix(crlf.size());
  expect_ = --words_left_ > 0 ? Expect::length : Expect::request;
  if (skipping_) return {};
  request_.end_word();
  return words_left_ > 0 ? Step{} : Outcome::request;
}

Parser::Step Parser::read_header(std::string_view& input, const char* what, std::int64_t& number) {
  const std::string_view header = input.substr(0, header_bytes);
  const char* end = header.data() + header.size();
  const auto [stop, error] = std::from_chars(header.data() + 1, end, number);
  if (error == std::errc{} && std::string_view{stop, end}.starts_with(crlf)) {
    input.remove_prefix(stop - header.data() + crlf.size());
    return {};
  }
  if (header.size() < header_bytes && header.find('\n') == std::string_view::npos)
    return Outcome::incomplete;
  return fail(std::string{"invalid "} + what + " length");
}

Parser::Outcome Parser::skip(const char* what, std::size_t bytes, std::size_t limit) {
  problem_ = what + std::to_string(bytes) + " bytes; the limit is " + std::to_string(limit);
  abandon_request();
  return Outcome::too_big;
}

Parser::Outcome Parser::fail(std::string problem) {
  problem_ = "Protocol error: " + std::move(problem);
  return Outcome::broken;
}

}  // namespace muster::resp
