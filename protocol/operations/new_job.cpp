#include "protocol/operations/new_job.hpp"

#include <array>

#include "protocol/operations/inspection.hpp"
#include "runtime/model/limits.hpp"

namespace muster::protocol {
namespace {

using runtime::Scheduling;
using Kept = OptionTraits::Kept;
using Category = OptionTraits::Category;

struct Priority {
  static constexpr Kind kind = Kind::number;
  static std::int32_t read(Arguments& in, What what) {
    return in.integer(what, runtime::limits::priority);
  }
  static std::string spell(std::int32_t priority) { return std::to_string(priority); }
};

/// Appends its values, if it is set.
void add_values(const Parameter& option, std::vector<OptionValue>& values) {
  Words words;
  option.spell(words);
  if (words.empty()) return;
  if (option.codec->kind == Kind::flag) words.emplace_back("true");
  auto text = words.begin();  // It starts with the keyword.
  for (std::string& label : value_labels(option)) {
    values.push_back({std::move(label), std::move(*++text), option.codec->kind == Kind::number,
                      option.traits.has_field, option.traits.in_show});
  }
}

}  // namespace

void queue_and_body(Parameters& in, runtime::NewJob& job) {
  in.queue(job.queue);
  in.argument<Payload>("body", "the body", job.body);
}

void whole_job(Parameters& in, runtime::NewJob& job) {
  queue_and_body(in, job);
  job_options(in, job.options);
}

void job_options(Parameters& in, runtime::JobOptions& options) {
  const std::size_t first = in.list.size();
  attempt_options(in, options);
  scheduling_options(in, options);
  in.group_from(first, "[option...]");
  // A step and a schedule have a name of their own, and their jobs may have none.
  if (std::ranges::count(in.list, "name", &Parameter::name) > 0)
    std::ranges::find(in.list, "NAME", &Parameter::keyword)->resp_only();
}

void attempt_options(Parameters& in, runtime::JobOptions& options) {
  in.option<Duration>("DELAY d", options.delay)
      .labelled("delay", "Do not run it sooner than this",
                {.in_help = 1, .has_field = true, .kept = Kept::nowhere});
  in.option<Duration>("RETRY d", options.lease)
      .labelled("lease", "Lease, unless the worker names one; 0 is at most once",
                {.in_help = 3, .in_show = 3});
  in.option<Duration>("TTL d", options.ttl)
      .labelled("ttl", "Expire it if it is unfinished after this (never)",
                {.in_help = 2, .in_show = 2, .is_positive = true});
  in.option<Duration>("MAXRUN d", options.max_run)
      .labelled("max-run", "Longest time for one attempt (12h)",
                {.in_help = 6, .in_show = 4, .is_positive = true});
  in.option<Number<1, UINT32_MAX>>("ATTEMPTS n", options.attempts)
      .labelled("attempts", "Attempts before it is dead (25)", {.in_help = 4, .in_show = 5});
  in.option<Backoff>("BACKOFF d d", options)
      .labelled("backoff", "Pause after a failure: fixed, or doubling (1s:1h)",
                {.in_help = 5, .in_show = 6});
}

void scheduling_options(Parameters& in, runtime::JobOptions& options) {
  auto& box = options.scheduling;
  in.option<Boxed<Priority, &Scheduling::priority>>("PRIORITY n", box)
      .labelled("priority", "Higher runs first (0)",
                {.in_help = 7, .has_field = true, .kept = Kept::by_replay});
  in.option<Boxed<Time, &Scheduling::at>>("AT time", box)
      .labelled("at", "Do not run it before this time (RFC 3339)",
                {.in_help = 12, .in_show = 1, .category = Category::time});
  in.option<Boxed<Name, &Scheduling::key>>("KEY k", box)
      .labelled("key", "Jobs of one key run one at a time, in order",
                {.in_help = 8, .has_field = true, .kept = Kept::by_replay});
  in.option<Boxed<Name, &Scheduling::tenant>>("TENANT t", box)
      .labelled("tenant", "Tenants take turns",
                {.in_help = 9, .has_field = true, .kept = Kept::by_replay});
  in.option<Boxed<Amounts, &Scheduling::needs>>("NEEDS a=n,...", box)
      .labelled("needs", "Only for a worker that offers this much",
                {.in_help = 10, .has_field = true, .kept = Kept::by_replay});
  in.option<Boxed<Name, &Scheduling::unique>>("UNIQUE k", box)
      .labelled("unique", "Add none while a job of this name is unfinished",
                {.in_help = 13, .has_field = true, .category = Category::claim});
  in.option<Boxed<Name, &Scheduling::dedup>>("DEDUP k", box)
      .labelled("dedup", "Add none if a job of this name was added lately",
                {.in_help = 14, .has_field = true, .category = Category::claim});
  in.option<Boxed<Duration, &Scheduling::dedup_for>>("DEDUPFOR d", box)
      .labelled("dedup-for", "How long --dedup remembers (10m)",
                {.in_help = 15, .in_show = 7, .is_positive = true, .category = Category::claim});
  // If it were imported, it would replace a job that waits under that name, and may be newer.
  in.option<Boxed<Name, &Scheduling::debounce>>("DEBOUNCE k", box)
      .labelled(
          "debounce", "Replace the job of this name that has not started",
          {.in_help = 16, .has_field = true, .category = Category::claim, .kept = Kept::in_export});
  in.option<Boxed<Name, &Scheduling::name>>("NAME n", box)
      .labelled("name", "Your own id for it; add none while a job of this name is kept",
                {.in_help = 17, .has_field = true, .category = Category::claim});
  in.option<Name>("TRACEPARENT text", options.trace)
      .labelled("traceparent", "The W3C trace that it belongs to",
                {.in_help = 11, .has_field = true, .kept = Kept::by_replay});
  in.option<Boxed<Flag, &Scheduling::to_actor>>("ACTOR", box)
      .labelled("actor", "It is a message to the durable actor of its --key",
                {.in_help = 18, .in_show = 8, .kept = Kept::by_replay});
}

void message_options(Parameters& in, runtime::JobOptions& options) {
  constexpr std::array<std::string_view, 5> unsuited{"KEY", "ACTOR", "UNIQUE", "DEBOUNCE", "NAME"};
  job_options(in, options);
  std::erase_if(in.list, [&unsuited](const Parameter& option) {
    return std::ranges::count(unsuited, option.keyword) > 0;
  });
}

std::vector<Parameter> bind_job_options(runtime::JobOptions& options) {
  Parameters in{Dialect::resp};
  job_options(in, options);
  return std::move(in.list);
}

Words value_labels(const Parameter& option) {
  const std::string label{option.label};
  if (option.codec->kind == Kind::two_durations) return {label + "-min", label + "-max"};
  return {label};
}

std::vector<OptionValue> option_values(const runtime::JobOptions& options) {
  // Spelling changes nothing, and a listing should not copy the options of each of its jobs.
  auto all = bind_job_options(const_cast<runtime::JobOptions&>(options));  // NOLINT(*-const-cast)
  std::vector<OptionValue> values;
  for (const Parameter& option : all) add_values(option, values);
  return values;
}

std::string own_options(const runtime::JobOptions& options) {
  std::vector<OptionValue> values = option_values(options);
  std::erase_if(values, std::mem_fn(&OptionValue::has_field));
  std::ranges::stable_sort(values, {}, &OptionValue::in_show);
  std::string text;
  for (const OptionValue& value : values)
    text.append(text.empty() ? "" : ",").append(value.label).append("=").append(value.text);
  return text;
}

std::vector<OptionValue> shown_options(const JobReport& report) {
  runtime::JobOptions fields{.scheduling = report.job.scheduling, .trace = report.job.trace};
  std::vector<OptionValue> values;
  for (const Parameter& option : bind_job_options(fields)) {
    if (option.traits.has_field) add_values(option, values);
  }
  for (std::string_view rest = report.options; !rest.empty();) {
    const std::string_view pair = rest.substr(0, rest.find(','));
    const std::string text{pair.substr(pair.find('=') + 1)};
    values.push_back({std::string{pair.substr(0, pair.find('='))}, text,
                      runtime::parse_number(text).has_value()});
    rest.remove_prefix(std::min(rest.size(), pair.size() + 1));
  }
  return values;
}

std::vector<OptionValue> remaining_options(const JobReport& report, runtime::WallTime now,
                                           const std::function<runtime::Millis()>& dedup_window) {
  const runtime::JobInfo& job = report.job;
  std::vector<OptionValue> values = shown_options(report);
  // An option that the job lacks is added without a text, and is erased below if that stays so.
  const auto text = [&values](const char* label) -> std::string& {
    const auto found = std::ranges::find(values, label, &OptionValue::label);
    return found != values.end() ? found->text : values.emplace_back(OptionValue{label}).text;
  };
  if (job.finished) {
    text("unique").clear();  // It holds the name no longer, and would shut out the job that does.
  } else {
    const bool awaits_its_time = runtime::parse_time(text("at")) > now;
    // A message that has begun is first in its mailbox. With a time, it would join that anew.
    const bool is_first =
        !text("actor").empty() && (job.attempt > 0 || !job.error.empty() || job.tally.releases > 0);
    if (job.status == runtime::Status::scheduled && !awaits_its_time && !is_first &&
        job.requeue_within)
      text("at") = Time::spell(now + *job.requeue_within);
    if (job.expires_within)
      text("ttl") = Duration::spell(std::max(*job.expires_within, runtime::Millis{1'000}));
  }
  if (!job.scheduling->dedup.empty()) {
    const auto own_window = runtime::parse_duration(text("dedup-for"));
    // A later job may have taken the name since, and only one of the two could then be added.
    if (job.created + (own_window ? *own_window : dedup_window()) <= now) {
      text("dedup").clear();
      text("dedup-for").clear();
    }
  }
  std::erase_if(values, [](const OptionValue& value) { return value.text.empty(); });
  return values;
}

bool has_claim_option(const runtime::JobOptions& options) {
  return !options.scheduling->claim().empty() || options.scheduling->dedup_for;
}

void deduplicate(runtime::JobOptions& options, std::string name, runtime::Millis window) {
  options.scheduling.edit().dedup = std::move(name);
  options.scheduling.edit().dedup_for = window;
}

}  // namespace muster::protocol
