// HTTP requests, to the state machine and back. Each line is `METHOD TARGET`, any headers and a
// body, with tabs between them. It must get one response, whose JSON is valid.

#include "gateways/http/api.hpp"
#include "gateways/sqs/exchange.hpp"
#include "gateways/web/session.hpp"
#include "protocol/json/json.hpp"
#include "runtime/model/text.hpp"
#include "tests/fuzz/gateway.hpp"
#include "tests/fuzz/targets.hpp"

namespace muster::fuzz {
namespace {

std::string as_request(std::string_view line) {
  std::string head{take_until(line, "\t")};
  head += " HTTP/1.1\r\nConnection: close\r\n";
  while (line.find('\t') != line.npos) head.append(take_until(line, "\t")).append("\r\n");
  return head + "Content-Length: " + std::to_string(line.size()) + "\r\n\r\n" + std::string{line};
}

void check_response(std::string_view output, bool head_only) {
  if (output.starts_with("HTTP/1.1 100 ")) take_until(output, "\r\n\r\n");
  std::string_view head = take_until(output, "\r\n\r\n");
  const std::string_view status = take_until(head, "\r\n");
  require(status.starts_with("HTTP/1.1 ") && !status.starts_with("HTTP/1.1 500"),
          "a request gets a response");
  bool is_json = false;
  while (!head.empty()) {
    std::string_view value = take_until(head, "\r\n");
    require(value.find_first_of("\r\n") == value.npos, "a header is one line");
    const std::string_view name = take_until(value, ": ");
    is_json |= name == "Content-Type" && value.find("json") != value.npos;
    require(name != "Content-Length" || head_only || runtime::parse_number(value) == output.size(),
            "a body has its length");
  }
  try {
    if (is_json && !output.empty()) protocol::read_json(output);
  } catch (const protocol::BadRequest& problem) {
    require(false, "a response is JSON: " + problem.message);
  }
}

}  // namespace

void fuzz_http(std::string_view input) {
  Gateway gateway{web::wire_protocol({sqs::open_exchange, http::open_exchange})};
  while (!input.empty()) {
    const std::string line = gateway.next_line(input);
    if (line.empty()) continue;
    const std::string request = as_request(line);
    const std::string output = gateway.exchange(request);
    // A line may leave its request unfinished, or make two of it.
    const bool framed = line.find("\t\t") == line.npos && line.find('\r') == line.npos;
    if (framed && !output.empty()) check_response(output, line.starts_with("HEAD "));
    gateway.reconnect();
  }
  gateway.audit();
}

}  // namespace muster::fuzz
