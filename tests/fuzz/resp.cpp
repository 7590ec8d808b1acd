// RESP frames: what the parser finds does not depend on how the bytes are split, and a request that
// is written out again reads the same.

#include <vector>

#include "gateways/resp/parser.hpp"
#include "protocol/resp/writer.hpp"
#include "tests/fuzz/targets.hpp"

namespace muster::fuzz {
namespace {

using Outcome = resp::Parser::Outcome;
/// Each outcome with its problem, or with its request as an array.
using Findings = std::vector<std::pair<Outcome, std::string>>;

std::string as_array(const protocol::PackedWords& request) {
  require(request.size() > 0, "a request has a name");
  std::string bytes;
  protocol::RespWriter out{bytes, protocol::RespVersion::resp2};
  out.array(request.size());
  for (std::size_t i = 0; i < request.size(); ++i) out.bulk(request[i]);
  return bytes;
}

Findings parse_in_pieces(std::string_view input, std::size_t piece) {
  resp::Parser parser;
  Findings found;
  for (std::string buffer; !input.empty();) {
    std::string_view unread = buffer += take(input, piece);
    for (Outcome outcome{}; (outcome = parser.parse(unread)) != Outcome::incomplete;) {
      const bool whole = outcome == Outcome::request;
      found.emplace_back(outcome, whole ? as_array(parser.request()) : parser.problem());
      if (!whole && outcome != Outcome::too_big) return found;
    }
    buffer.erase(0, buffer.size() - unread.size());
  }
  return found;
}

}  // namespace

void fuzz_resp(std::string_view input) {
  const Findings found = parse_in_pieces(input, input.size());
  for (const std::size_t piece : {std::size_t{1}, 2 + input.size() % 31})
    require(parse_in_pieces(input, piece) == found, "splitting the bytes changes nothing");
  for (const auto& finding : found) {
    if (finding.first != Outcome::request) continue;
    require(parse_in_pieces(finding.second, SIZE_MAX) == Findings{finding}, "a request reads back");
  }
}

}  // namespace muster::fuzz
