#include "cli/arguments/new_job.hpp"

#include "cli/jobs/job_options.hpp"

namespace muster::cli {
namespace {

using protocol::Kind;
using protocol::Parameter;

/// As a rule, RESP's in capitals: "D" for "DELAY d".
std::string placeholder_of(const Parameter& option) {
  if (option.codec->kind == Kind::two_durations) return "D[:D]";
  if (option.codec->kind == Kind::resources) return "NAME=N,...";
  std::string word{option.usage.substr(option.keyword.size() + 1)};
  for (char& letter : word) letter = static_cast<char>(std::toupper(letter));
  return word;
}

void describe_flag(Syntax& syntax, const Parameter& option) {
  const std::string flag = "--" + std::string{option.label};
  const std::string help{option.help};
  if (option.codec->kind == Kind::flag)
    return syntax.flag(flag, help, [option, flag] { set_option(option, flag, {}); });
  syntax.option(flag, placeholder_of(option), help, [option, flag](Text text) {
    if (option.traits.is_positive) read_duration(flag, text, 1ms);
    if (option.codec->kind != Kind::two_durations) return set_option(option, flag, {text});
    // Without a colon, the one duration is both.
    const std::size_t colon = text.find(':');
    set_option(option, flag, {text.substr(0, colon), text.substr(colon + 1)});
  });
}

std::vector<Parameter> in_order_of_help(std::vector<Parameter> options) {
  std::ranges::stable_sort(options, {}, [](const Parameter& each) { return each.traits.in_help; });
  return options;
}

}  // namespace

void describe_queue_and_body(Syntax& syntax, runtime::NewJob& job) {
  syntax.text("QUEUE", "", "The job's queue", job.queue)->required();
  syntax.text("BODY", "", "The job's body; - reads it from standard input", job.body);
}

void describe_job(Syntax& syntax, runtime::JobOptions& job,
                  std::initializer_list<OptionCategory> without, std::string_view nor) {
  for (const Parameter& option : in_order_of_help(protocol::bind_job_options(job))) {
    if (std::ranges::count(without, option.traits.category) == 0 && option.label != nor)
      describe_flag(syntax, option);
  }
}

void describe_message(Syntax& syntax, runtime::JobOptions& job) {
  protocol::Parameters options{protocol::Dialect::resp};
  protocol::message_options(options, job);
  for (const Parameter& option : in_order_of_help(options.list)) describe_flag(syntax, option);
}

void describe_job_option(Syntax& syntax, runtime::JobOptions& job, std::string_view label) {
  for (const Parameter& option : protocol::bind_job_options(job)) {
    if (option.label == label) describe_flag(syntax, option);
  }
}

}  // namespace muster::cli
