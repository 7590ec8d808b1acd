#include "protocol/resp/writer.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "protocol/resp/crlf.hpp"
#include "runtime/model/text.hpp"

namespace muster::protocol {
namespace {

constexpr std::size_t message_bytes = 1024;

}  // namespace

void RespWriter::simple(std::string_view text) { (buffer_ += '+').append(text).append(crlf); }

void RespWriter::bulk(std::string_view bytes) {
  header('$', static_cast<std::int64_t>(bytes.size()));
  buffer_.append(bytes).append(crlf);
}

void RespWriter::null_bulk() { buffer_ += version_ == RespVersion::resp3 ? "_\r\n" : "$-1\r\n"; }

void RespWriter::null_array() { buffer_ += version_ == RespVersion::resp3 ? "_\r\n" : "*-1\r\n"; }

void RespWriter::error(std::string_view code, std::string_view message) {
  (buffer_ += '-').append(code).append(" ");
  // An overloaded node writes millions of these, and escaping would take a third of its time.
  const auto is_plain = [](char byte) { return byte >= ' ' && byte <= '~'; };
  const bool plain = message.size() <= message_bytes && std::ranges::all_of(message, is_plain);
  const std::string escaped = plain ? std::string{} : runtime::printable(message, message_bytes);
  buffer_.append(plain ? message : escaped).append(crlf);
}

void RespWriter::map(std::size_t pairs) {
  if (version_ == RespVersion::resp3) {
    header('%', static_cast<std::int64_t>(pairs));
  } else {
    array(2 * pairs);
  }
}

void RespWriter::close_array(std::size_t start, std::size_t items) {
  if (items < 10) {
    buffer_[start] = static_cast<char>('0' + items);
  } else {
    buffer_.replace(start, 1, std::to_string(items));
  }
}

void RespWriter::header(char type, std::int64_t number) {
  std::array<char, 24> line{type};
  char* end = std::to_chars(line.data() + 1, line.data() + line.size() - 2, number).ptr;
  end += crlf.copy(end, crlf.size());
  buffer_.append(line.data(), end - line.data());
}

}  // namespace muster::protocol
