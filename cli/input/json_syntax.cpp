#include "cli/input/json_syntax.hpp"

#include <algorithm>
#include <utility>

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

/// `text` starts on `line`, and `parsed` is the same, or that with stand-ins.
std::vector<JsonMember> cut_into_members(std::string_view text, std::string_view parsed,
                                         std::size_t line = 1) {
  std::string_view rest = protocol::skip_to_value(parsed);
  const bool has_keys = rest.starts_with('{');
  rest.remove_prefix(1);
  std::size_t counted = 0;
  const auto line_of = [&](std::size_t offset) {
    line += line_at(text.substr(counted), offset - counted) - 1;
    counted = offset;
    return line;
  };
  std::vector<JsonMember> members;
  while (auto value = protocol::take_datum(rest)) {
    JsonMember& member = members.emplace_back();
    member.line = line_of(parsed.size() - rest.size() - value->raw.size());
    if (has_keys) member.key = std::exchange(*value, protocol::take_datum(rest).value()).text();
    const std::size_t start = parsed.size() - rest.size() - value->raw.size();
    const std::string_view written = text.substr(start, value->raw.size());
    member.value_line = line_of(start);
    member.type = value->type;
    if (value->type < JsonType::array) {
      member.value = value->text();
      member.is_exact = written == value->raw;
    } else {
      member.value = written;
      if (written != value->raw) member.with_stand_ins = std::move(value->raw);
    }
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

std::vector<JsonMember> parts_of(const JsonMember& whole) {
  return cut_into_members(whole.value,
                          whole.with_stand_ins.empty() ? whole.value : whole.with_stand_ins,
                          whole.value_line);
}

std::string compact_json(std::string_view text) {
  std::string compact;
  while (!text.empty()) {
    if (text.starts_with('"')) {
      compact += protocol::take_value(text);
    } else if (text.starts_with('/')) {
      text.remove_prefix(text[1] == '/' ? text.find_first_of("\r\n") : text.find("*/", 2) + 2);
    } else {
      if (text.front() > ' ') compact += text.front();
      text.remove_prefix(1);
    }
  }
  return compact;
}

}  // namespace muster::cli
