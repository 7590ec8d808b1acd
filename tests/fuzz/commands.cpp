// Commands, from a client's words to the state machine and back. Each line is an inline command,
// which must get exactly one well-formed reply.

#include "gateways/resp/parser.hpp"
#include "gateways/resp/session.hpp"
#include "runtime/model/text.hpp"
#include "tests/fuzz/gateway.hpp"
#include "tests/fuzz/targets.hpp"

namespace muster::fuzz {
namespace {

void skip_reply(std::string_view& output) {
  require(output.find("\r\n") != output.npos, "a reply is whole");
  std::string_view line = take_until(output, "\r\n");
  require(line.find_first_of("\r\n") == line.npos, "a reply's line is one line");
  const std::string_view type = take(line, 1);
  if (type == "-") {
    return require(
        !line.ends_with("a reply of the wrong type") && !line.ends_with("makes no sense"),
        "a reply fits its command");
  }
  if (type == "+" || type == "_" || (line == "-1" && (type == "$" || type == "*"))) return;
  if (type == ":" && line.starts_with('-')) take(line, 1);
  const auto number = runtime::parse_number(line);
  require(number.has_value(), "a reply has its number");
  if (type == ":") return;
  if (type == "$") {
    take(output, *number);
    return require(take(output, 2) == "\r\n", "a string has its length");
  }
  require(type == "*" || type == "%", "a reply has a type");
  for (std::uint64_t n = type == "%" ? 2 * *number : *number; n > 0; --n) skip_reply(output);
}

bool is_request(std::string_view line) {
  return !line.starts_with('*') && resp::Parser{}.parse(line) == resp::Parser::Outcome::request &&
         line.empty();
}

}  // namespace

void fuzz_commands(std::string_view input) {
  Gateway gateway{resp::wire_protocol()};
  while (!input.empty()) {
    const std::string line = gateway.next_line(input) + '\n';
    if (!is_request(line)) continue;  // Frames have a target of their own.
    const std::string output = gateway.exchange(line);
    std::string_view rest = output;
    skip_reply(rest);
    require(rest.empty(), "a command has one reply");
    if (!gateway.connected()) gateway.reconnect();
  }
  gateway.audit();
}

}  // namespace muster::fuzz
