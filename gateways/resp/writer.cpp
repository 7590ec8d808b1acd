#include "gateways/resp/writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "gateways/resp/crlf.hpp"
#include "runtime/model/text.hpp"

namespace muster::resp {
namespace {

constexpr std::size_t message_bytes = 1024;

}  // namespace

void Writer::simple(std::string_view text) { (buffer_ += '+').append(text).append(crlf); }

void Writer::bulk(std::string_view bytes) {
  header('$', static_cast<std::int64_t>(bytes.size()));
  buffer_.append(bytes).append(crlf);
}

void Writer::null_bulk() { buffer_ += protocol_ == Protocol::resp3 ? "_\r\n" : "$-1\r\n"; }

void Writer::null_array() { buffer_ += protocol_ == Protocol::resp3 ? "_\r\n" : "*-1\r\n"; }

void Writer::error(std::string_view code, std::string_view message) {
  (buffer_ += '-').append(code).append(" ");
  // An overloaded node writes millions of these, and escaping would take a third of its time.
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
  const bool plain = message.size() <= message_bytes && std::ranges::all_of(message, is_plain);
  const std::string escaped = plain ? std::string{} : runtime::printable(message, message_bytes);
  buffer_.append(plain ? message : escaped).append(crlf);
}

void Writer::map(std::size_t pairs) {
  if (protocol_ == Protocol::resp3) {
    header('%', static_cast<std::int64_t>(pairs));
  } else {
    array(2 * pairs);
  }
}

void Writer::header(char type, std::int64_t number) {
  std::array<char, 24> line{type};
  char* end = std::to_chars(line.data() + 1, line.data() + line.size() - 2, number).ptr;
  end += crlf.copy(end, crlf.size());
  buffer_.append(line.data(), end - line.data());
}

}  // namespace muster::resp
