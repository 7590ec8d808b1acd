#include "cli/jobs/exported_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/arguments/values.hpp"
#include "cli/failure.hpp"
#include "cli/input/json_syntax.hpp"
#include "cli/jobs/job_options.hpp"
#include "protocol/json/json.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

std::string read_base64(std::string_view what, std::string_view text) {
  if (auto bytes = protocol::decode_base64(text)) return std::move(*bytes);
  refuse_value(what, "base64", text);
}

/// An object's members. Each is taken out as it is read, so that those which are left are unknown.
class Members {
 public:
  explicit Members(std::string_view json) {
    auto read = read_json_object(json);
    if (const auto* fault = std::get_if<JsonFault>(&read)) throw UsageError{fault->cause};
    for (JsonMember& member : std::get<0>(read)) {
      const std::string key = member.key;
      if (!left_.try_emplace(key, std::move(member)).second)
        throw UsageError{quote(key) + " is given twice"};
    }
  }

  static std::string quote(std::string_view key) { return '"' + runtime::printable(key) + '"'; }

  std::optional<JsonMember> take(const std::string& key) {
    auto entry = left_.extract(key);
    if (!entry) return std::nullopt;
    if (!entry.mapped().is_exact) throw UsageError{quote(key) + ' ' + inexact_value};
    return std::move(entry.mapped());
  }

  void ignore(const std::string& key) { left_.erase(key); }

  /// A string, a number as it was written, or the bytes of {"base64": …}. Null is nothing.
  std::optional<std::string> text(const std::string& key) {
    auto member = take(key);
    if (!member || member->type == JsonType::null) return std::nullopt;
    // A data frame writes 3 as 3.0 if its column has a gap.
    if (member->type == JsonType::number && member->value.ends_with(".0"))
      member->value.resize(member->value.size() - 2);
    if (member->type == JsonType::string || member->type == JsonType::number)
      return std::move(member->value);
    if (member->type == JsonType::object) {
      Members inner{member->value};
      const auto encoded = inner.take("base64");
      if (encoded && encoded->type == JsonType::string && inner.left_.empty())
        return read_base64(quote(key), encoded->value);
    }
    refuse_value(quote(key), "a string or a number", member->value);
  }

  void refuse_others() const {
    if (left_.empty()) return;
    throw UsageError{"unknown key " + quote(left_.begin()->first) +
                     "; import reads what `muster export` writes, and `add --file` takes bodies"};
  }

 private:
  std::map<std::string, JsonMember> left_;
};

std::optional<std::string> take_body(Members& members) {
  auto body = members.take("body");
  const auto encoding = members.text("encoding");
  if (!body) return std::nullopt;
  if (encoding && encoding != "text" && encoding != "base64")
    refuse_value("\"encoding\"", "text or base64", *encoding);
  if (body->type == JsonType::string)
    return encoding == "base64" ? read_base64("\"body\"", body->value) : std::move(body->value);
  if (encoding || body->type == JsonType::null)
    throw UsageError{"\"body\" must be a string, or other JSON than null with no \"encoding\""};
  return std::move(body->value);
}

/// Whether an export shows this option, and an import leaves it out.
bool is_only_for_people(const protocol::OptionValue& value) {
  static runtime::JobOptions blank;
  static const auto options = protocol::bind_job_options(blank);
  return std::ranges::any_of(options, [&value](const protocol::Parameter& option) {
    return option.traits.kept < Kept::by_import && value.label.starts_with(option.label);
  });
}

}  // namespace

ExportedJob read_exported_job(std::string_view line) {
  Members members{line};
  auto id = members.text("id");
  auto queue = members.text("queue");
  auto body = take_body(members);
  std::vector<protocol::OptionValue> values;
  runtime::JobOptions written = read_options(Kept::in_export, [&](const std::string& label) {
    auto text = members.text(label);
    if (text) values.push_back({label, *text});
    return text;
  });
  for (const char* for_people : {"status", "created", "error"}) members.ignore(for_people);
  members.refuse_others();

  if (!queue) throw UsageError{"\"queue\" is missing or null"};
  if (!body) throw UsageError{"\"body\" is missing"};
  if (!id || id->empty() || id->size() > ExportedJob::max_id_bytes) {
    throw UsageError{fmt::format("\"id\" must tell the job from all others, in 1 to {} bytes",
                                 ExportedJob::max_id_bytes)};
  }
  if (body->size() > runtime::limits::body_bytes) {
    throw UsageError{
        fmt::format("the body is larger than the limit of {} bytes", runtime::limits::body_bytes)};
  }
  check_job(*queue, written);
  if (std::ranges::any_of(values, is_only_for_people))
    written = read_options(Kept::by_import, values);
  return {std::move(*id), {std::move(*queue), std::move(*body), std::move(written)}};
}

}  // namespace muster::cli
