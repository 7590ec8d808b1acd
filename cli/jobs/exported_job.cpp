#include "cli/jobs/exported_job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/arguments/values.hpp"
#include "cli/failure.hpp"
#include "cli/jobs/job_options.hpp"

namespace muster::cli {
namespace {

std::optional<std::string> take_body(LineMembers& members) {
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

ExportedJob read_exported_job(LineMembers& members) {
  auto id = members.text("id");
  auto queue = members.text("queue");
  auto body = take_body(members);
  std::vector<protocol::OptionValue> values;
  runtime::JobOptions written = read_options(Kept::in_export, [&](const std::string& label) {
    auto text = label == "actor" ? members.flag(label) : members.text(label);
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
