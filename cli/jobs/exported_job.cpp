#include "cli/jobs/exported_job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/arguments/values.hpp"
#include "cli/failure.hpp"
#include "cli/input/json_syntax.hpp"
#include "cli/jobs/job_words.hpp"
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
    // Data frames write a column of whole numbers so, once it has a gap.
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

runtime::Scheduling take_scheduling(Members& members) {
  runtime::Scheduling names;
  if (const auto text = members.text("priority"))
    names.priority = read_priority("\"priority\"", *text);
  if (const auto text = members.text("at")) names.at = read_time("\"at\"", *text);
  auto needs = runtime::parse_resources(members.text("needs").value_or(""));
  if (!needs) throw UsageError{"\"needs\": " + runtime::printable(needs.error().message)};
  names.needs = std::move(*needs);
  names.key = members.text("key").value_or("");
  names.tenant = members.text("tenant").value_or("");
  names.unique = members.text("unique").value_or("");
  names.dedup = members.text("dedup").value_or("");
  names.debounce = members.text("debounce").value_or("");
  return names;
}

runtime::JobOptions take_options(Members& members) {
  const auto duration = [&](const char* key) -> std::optional<runtime::Millis> {
    const auto text = members.text(key);
    return text ? std::optional{read_duration(Members::quote(key), *text)} : std::nullopt;
  };
  runtime::JobOptions options{.lease = duration("lease"),
                              .ttl = duration("ttl"),
                              .max_run = duration("max-run"),
                              .backoff_min = duration("backoff-min"),
                              .backoff_max = duration("backoff-max"),
                              .scheduling = take_scheduling(members)};
  if (options.backoff_min.has_value() != options.backoff_max.has_value())
    throw UsageError{R"("backoff-min" and "backoff-max" need each other)"};
  options.scheduling.edit().dedup_for = duration("dedup-for");
  if (const auto text = members.text("attempts"))
    options.attempts =
        static_cast<std::uint32_t>(read_number("\"attempts\"", *text, 1, UINT32_MAX));
  if (const auto text = members.text("traceparent"); text && !text->empty()) options.trace = *text;
  return options;
}

}  // namespace

ExportedJob read_exported_job(std::string_view line) {
  Members members{line};
  auto id = members.text("id");
  auto queue = members.text("queue");
  auto body = take_body(members);
  runtime::JobOptions options = take_options(members);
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
  check_job(*queue, options);
  return {std::move(*id), {std::move(*queue), std::move(*body), std::move(options)}};
}

}  // namespace muster::cli
