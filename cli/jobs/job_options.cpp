#include "cli/jobs/job_options.hpp"

#include <fmt/format.h>

#include "cli/arguments/values.hpp"
#include "cli/failure.hpp"
#include "runtime/model/command.hpp"

namespace muster::cli {
namespace {

bool takes_durations(const protocol::Parameter& option) {
  const protocol::Kind kind = option.codec->kind;
  return kind == protocol::Kind::duration || kind == protocol::Kind::two_durations;
}

/// SHOW has an empty field for a name that a job lacks, and so may a line of an export.
bool means_none(const protocol::Parameter& option, const std::string& text) {
  if (option.codec->kind == protocol::Kind::flag) return !read_boolean(option.label, text);
  return text.empty() && option.traits.has_field && option.codec->kind != protocol::Kind::number;
}

}  // namespace

void check_job(const std::string& queue, const runtime::JobOptions& options) {
  if (const auto error = check(runtime::Add{.job{.queue = queue, .options = options}}))
    throw UsageError{error->message};
}

void set_option(const protocol::Parameter& option, const std::string& what,
                const protocol::Words& values) {
  protocol::PackedWords words;
  for (const std::string& value : values) {
    if (takes_durations(option)) read_duration(what, value);  // For its shorter message.
    words.extend_word(value);
    words.end_word();
  }
  protocol::Arguments in{words, 0};
  option.codec->read(in, option.member, what);
  if (const auto& error = in.error()) {
    const bool names_it = error->message.starts_with(what);
    throw UsageError{names_it ? error->message : what + ": " + error->message};
  }
}

runtime::JobOptions read_options(
    Kept kept, const std::function<std::optional<std::string>(const std::string&)>& text_of) {
  runtime::JobOptions options;
  for (const protocol::Parameter& option : protocol::bind_job_options(options)) {
    if (option.traits.kept < kept) continue;
    const protocol::Words labels = protocol::value_labels(option);
    protocol::Words values;
    for (const std::string& label : labels) {
      auto text = text_of(label);
      if (!text || means_none(option, *text)) continue;
      if (takes_durations(option)) read_duration('"' + label + '"', *text);
      values.push_back(std::move(*text));
    }
    if (values.empty()) continue;
    if (values.size() < labels.size())
      throw UsageError{fmt::format("\"{}\" need each other", fmt::join(labels, "\" and \""))};
    set_option(option, '"' + labels.front() + '"', values);
  }
  return options;
}

runtime::JobOptions read_options(Kept kept, const std::vector<protocol::OptionValue>& values) {
  return read_options(kept, [&values](const std::string& label) {
    const auto value = std::ranges::find(values, label, &protocol::OptionValue::label);
    return value != values.end() ? std::optional{value->text} : std::nullopt;
  });
}

}  // namespace muster::cli
