#include "gateways/resp/writer.hpp"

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
  buffer_.append(runtime::printable(message, message_bytes)).append(crlf);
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
