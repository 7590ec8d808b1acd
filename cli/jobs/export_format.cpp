#include "cli/jobs/export_format.hpp"

#include "cli/arguments/values.hpp"
#include "cli/failure.hpp"
#include "cli/output/json.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

std::string quoted_key(std::string_view key) { return '"' + runtime::printable(key) + '"'; }

}  // namespace

std::string exact_json(const std::string& bytes) {
  return is_utf8(bytes) ? json_string(bytes) : base64_json(bytes);
}

std::string base64_json(const std::string& bytes) {
  return R"({"base64":")" + protocol::encode_base64(bytes) + "\"}";
}

std::string read_base64(std::string_view what, std::string_view text) {
  if (auto bytes = protocol::decode_base64(text)) return std::move(*bytes);
  refuse_value(what, "base64", text);
}

LineMembers::LineMembers(std::string_view json) {
  auto read = read_json_object(json);
  if (const auto* fault = std::get_if<JsonFault>(&read)) throw UsageError{fault->cause};
  for (JsonMember& member : std::get<0>(read)) {
    const std::string key = member.key;
    if (!left_.try_emplace(key, std::move(member)).second)
      throw UsageError{quoted_key(key) + " is given twice"};
  }
}

std::optional<JsonMember> LineMembers::take(const std::string& key) {
  auto entry = left_.extract(key);
  if (!entry) return std::nullopt;
  if (!entry.mapped().is_exact) throw UsageError{quoted_key(key) + ' ' + inexact_value};
  return std::move(entry.mapped());
}

std::optional<std::string> LineMembers::text(const std::string& key) {
  auto member = take(key);
  if (!member || member->type == JsonType::null) return std::nullopt;
  // A data frame writes 3 as 3.0 if its column has a gap.
  if (member->type == JsonType::number && member->value.ends_with(".0"))
    member->value.resize(member->value.size() - 2);
  if (member->type == JsonType::string || member->type == JsonType::number)
    return std::move(member->value);
  if (member->type == JsonType::object) {
    LineMembers inner{member->value};
    const auto encoded = inner.take("base64");
    if (encoded && encoded->type == JsonType::string && inner.left_.empty())
      return read_base64(quoted_key(key), encoded->value);
  }
  refuse_value(quoted_key(key), "a string or a number", member->value);
}

std::string LineMembers::required_text(const std::string& key) {
  if (auto found = text(key)) return std::move(*found);
  throw UsageError{quoted_key(key) + " is missing or null"};
}

std::optional<std::string> LineMembers::flag(const std::string& key) {
  const auto found = left_.find(key);
  if (found != left_.end() && found->second.type == JsonType::boolean)
    found->second.type = JsonType::string;
  return text(key);
}

void LineMembers::refuse_others() const {
  for (const auto& [key, member] : left_) {
    if (member.type == JsonType::null) continue;
    throw UsageError{"unknown key " + quoted_key(key) +
                     "; import reads what `muster export` writes, and `add --file` takes bodies"};
  }
}

}  // namespace muster::cli
