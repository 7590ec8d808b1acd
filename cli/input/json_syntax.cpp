#include "cli/input/json_syntax.hpp"

#include <algorithm>

#include "protocol/json/scanner.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

using protocol::JsonSyntax;

std::size_t line_at(std::string_view text, std::size_t offset) {
  return 1 + std::ranges::count(text.substr(0, offset), '\n');
}

/// The words on either side of a fault, so that it can be recognised.
std::string excerpt_at(std::string_view text, std::size_t offset) {
  constexpr std::size_t reach = 16;
  if (offset >= text.size()) return {};
  const std::size_t line_start = text.substr(0, offset).find_last_of("\r\n") + 1;
  const std::size_t reach_start = runtime::clip(text, offset - std::min(offset, reach)).size();
  const std::string_view rest = text.substr(std::max(line_start, reach_start));
  return ", near `" + runtime::printable(rest.substr(0, rest.find_first_of("\r\n")), 2 * reach) +
         '`';
}

JsonFault explain_fault(std::string_view text, const protocol::SyntaxFault& fault,
                        bool may_hold_secret = false) {
  using Kind = protocol::SyntaxFault::Kind;
  std::string cause = fault.kind == Kind::nul ? "unexpected NUL byte" : fault.message;
  if (fault.kind == Kind::parser) {
    // Without the library's own position and its quotation of the input.
    if (const std::size_t dash = cause.find(" - "); dash != cause.npos) cause.erase(0, dash + 3);
    cause = runtime::printable(cause.substr(0, cause.find("; last read")));
    if (!may_hold_secret) cause += excerpt_at(text, fault.offset);
  }
  const std::size_t line_start = text.substr(0, fault.offset).rfind('\n') + 1;
  return {line_at(text, fault.offset), fault.offset - line_start + 1, std::move(cause)};
}

/// `parsed` is `text`, or that with stand-ins.
std::vector<JsonMember> cut_into_members(std::string_view text, std::string_view parsed) {
  std::vector<JsonMember> members;
  std::string_view rest = protocol::skip_to_value(parsed).substr(1);
  while (const auto key = protocol::take_datum(rest)) {
    const std::size_t line = line_at(text, parsed.size() - rest.size());
    const protocol::Datum value = protocol::take_datum(rest).value();
    const std::size_t size = value.raw.size();
    const std::string_view written = text.substr(parsed.size() - rest.size() - size, size);
    const bool is_scalar = value.type < JsonType::array;
    members.push_back({key->text(), line, value.type,
                       is_scalar ? value.text() : std::string{written},
                       !is_scalar || written == value.raw});
  }
  return members;
}

}  // namespace

std::optional<JsonFault> find_json_fault(std::string_view text) {
  auto fault = protocol::find_syntax_fault(text);
  if (fault) fault = protocol::find_syntax_fault(protocol::with_stand_ins(text));
  return fault ? std::optional{explain_fault(text, *fault)} : std::nullopt;
}

std::variant<std::vector<JsonMember>, JsonFault> read_json_object(std::string_view text) {
  constexpr JsonSyntax syntax = JsonSyntax::object_with_comments;
  if (!find_syntax_fault(text, syntax)) return cut_into_members(text, text);
  const std::string parsed = protocol::with_stand_ins(text);
  if (const auto fault = find_syntax_fault(parsed, syntax))
    return explain_fault(text, *fault, /*may_hold_secret=*/text.find("token") != text.npos);
  return cut_into_members(text, parsed);
}

}  // namespace muster::cli
