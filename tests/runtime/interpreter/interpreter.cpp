#include "tests/runtime/interpreter/interpreter.hpp"

#include <sstream>
#include <stdexcept>

#include "runtime/model/encoding.hpp"
#include "runtime/model/text.hpp"

namespace muster::runtime::test {
namespace {

using Action = Bulk::Action;
using Words = std::vector<std::string>;

/// A longer list of jobs is shown as its length.
constexpr std::size_t longest_list = 20;

template <class T>
T present(std::optional<T> value, const std::string& text) {
  if (!value) throw std::invalid_argument{"cannot read '" + text + "'"};
  return *value;
}

std::string show(std::optional<Millis> time) { return time ? format_duration(*time) : "never"; }

std::string field(const JobInfo& job, const std::string& name) {
  using std::to_string;
  const std::map<std::string, std::string> fields{
      {"status", std::string{runtime::name(job.status)}},
      {"queue", job.queue},
      {"attempt", to_string(job.attempt)},
      {"lease", show(job.lease)},
      {"requeue", show(job.requeue_within)},
      {"ttl", show(job.expires_within)},
      {"result", job.result},
      {"error", job.error},
      {"key", job.scheduling->key},
      {"progress", job.progress},
      {"waiting-for", job.waiting_for},
      {"failures", to_string(job.tally.failures)},
      {"crashes", to_string(job.tally.crashes)},
      {"lapses", to_string(job.tally.lapses)},
      {"releases", to_string(job.tally.releases)},
      {"nacks", to_string(job.tally.nacks)},
      {"deliveries", to_string(job.tally.additional_deliveries)},
      {"steps", to_string(job.steps)},
      {"children", to_string(job.children_finished) + '/' + to_string(job.children)},
      {"bytes", to_string(job.body.size())},
      {"tail", runtime::to_string(job.id).substr(36)},
      {"shard", to_string(job.id.shard)}};
  return fields.at(name).empty() ? "-" : fields.at(name);
}

/// Such as "2/30ms": the count and the sum.
std::string histogram_word(const Histogram& times) {
  return std::to_string(times.count()) + '/' + format_duration(Millis{times.sum_micros / 1000});
}

std::string field(const QueueInfo& queue, const std::string& name) {
  if (const auto status = parse_status(name)) return std::to_string(queue.counts[*status]);
  std::map<std::string_view, std::string> fields{{"in", std::to_string(queue.jobs_in)},
                                                 {"out", std::to_string(queue.jobs_out)},
                                                 {"blocked", std::to_string(queue.blocked)},
                                                 {"actor-count", std::to_string(*queue.actors)}};
  const Timings& timings = *queue.timings;
  fields["waits"] = histogram_word(timings.wait);
  fields["runs"] = histogram_word(timings.run);
  fields["run-p50"] = show(timings.run.percentile(50));
  fields["run-p95"] = show(timings.run.percentile(95));
  fields["failures"] = std::to_string(timings.failed_attempts);
  for (const std::uint64_t count : timings.finished)
    fields["outcomes"].append(fields["outcomes"].empty() ? "" : "/").append(std::to_string(count));
  for (const auto& setting : describe(queue.settings)) fields.insert(setting);
  return fields.at(name);
}

/// The fields that the words after the first name.
template <class Info>
std::string fields(const Info& info, const Words& words) {
  Words values;
  for (std::size_t i = 1; i < words.size(); ++i) values.push_back(field(info, words[i]));
  return join(values);
}

Resources resources(Step& step, const std::string& name) {
  auto parsed = parse_resources(step.text(name).value_or(""));
  if (!parsed) throw std::invalid_argument{parsed.error().message};
  return *parsed;
}

Action to_action(const std::string& verb) {
  const std::map<std::string, Action> actions{
      {"ack", Action::acknowledge}, {"nack", Action::nack},     {"enqueue", Action::enqueue},
      {"dequeue", Action::dequeue}, {"delete", Action::remove}, {"redrive", Action::redrive},
      {"cancel", Action::cancel}};
  return actions.at(verb);
}

/// A body may be padded with spaces.
std::string name_in(const std::string& body) { return body.substr(0, body.find(' ')); }

JobFilter filter(Step& step) {
  JobFilter wanted{step.text("tenant"), step.text("key"), step.text("error")};
  if (const auto name = step.text("name")) wanted.name = *name;
  if (const auto worker = step.text("worker")) wanted.worker = *worker;
  return wanted;
}

Configure configure(Step& step) {
  Configure command{step.words.at(0)};
  for (const auto& [name, value] : std::exchange(step.options, {})) {
    if (auto error = parse_setting(command.change, name, value))
      throw std::invalid_argument{error->message};
  }
  return command;
}

Lease lease(Step& step) {
  Lease terms{step.words,
              step.number("count").value_or(1),
              step.duration("lease"),
              !step.flag("bare"),
              Offers{resources(step, "offers"), resources(step, "capacity")},
              step.text("worker").value_or("")};
  if (const auto keeper = step.number("keeper")) terms.with_record = WithRecord{*keeper};
  if (const auto run = step.number("run")) terms.with_state = WithState{*run};
  return terms;
}

}  // namespace

std::string join(const Words& words) {
  if (words.empty()) return "none";
  if (words.size() > longest_list) return std::to_string(words.size()) + " jobs";
  std::string line;
  for (const std::string& word : words) line += (line.empty() ? "" : " ") + word;
  return line;
}

std::vector<std::string> split_at(char separator, std::string_view text) {
  std::vector<std::string> parts{{}};
  for (const char c : text) c == separator ? void(parts.emplace_back()) : parts.back().push_back(c);
  return parts;
}

Millis to_duration(const std::string& text) {
  const bool negative = text.starts_with('-');
  return (negative ? -1 : 1) * present(parse_duration(text.substr(negative ? 1 : 0)), text);
}

std::string value_word(const std::string& value) {
  return value.ends_with(' ') ? std::to_string(value.size()) + 'B' : value;
}

Step::Step(const std::string& line) {
  std::istringstream input{line};
  input >> verb;
  for (std::string word; input >> word;) {
    if (const std::size_t sign = word.find('='); sign != word.npos) {
      options[word.substr(0, sign)] = word.substr(sign + 1);
    } else {
      words.push_back(word);
    }
  }
}

std::optional<std::string> Step::text(const std::string& name) {
  auto option = options.extract(name);
  return option ? std::optional{option.mapped()} : std::nullopt;
}

std::optional<Millis> Step::duration(const std::string& name) {
  const auto value = text(name);
  return value ? std::optional{to_duration(*value)} : std::nullopt;
}

std::optional<std::uint32_t> Step::number(const std::string& name) {
  const auto value = text(name);
  if (!value) return std::nullopt;
  return static_cast<std::uint32_t>(present(parse_number(*value), *value));
}

std::string Interpreter::run(const std::string& line) {
  Step step{line};
  std::string seen = perform(step);
  if (!step.options.empty())
    throw std::invalid_argument{"unknown option " + step.options.begin()->first};
  return seen;
}

std::string Interpreter::perform(Step& step) {
  if (auto seen = repeat(step)) return *seen;
  if (auto seen = control(step)) return *seen;
  if (auto seen = inspect(step)) return *seen;
  if (auto seen = inspect_messages(step)) return *seen;
  if (auto seen = inspect_actors(step)) return *seen;
  if (step.options.contains("session")) return send_batch(step);
  if (const auto name = step.text("as")) {
    pending_[*name] = rig_->start(operation(step));
    return "ok";
  }
  const Reply reply = rig_->ask(operation(step));
  if (const auto* child = std::get_if<Spawned>(&reply)) ids_[step.words.at(1)] = child->id;
  if (const auto* added = std::get_if<Added>(&reply)) {
    if (added->existed) return with_names(to_string(added->id));
    ids_[step.words.at(1)] = added->id;
  }
  return word(reply);
}

/// `times=n` adds that many jobs, with a number after each name, and in place of an option's `#`.
std::optional<std::string> Interpreter::repeat(Step& step) {
  const auto times = step.number("times");
  if (!times) return std::nullopt;
  const Step model = step;
  for (std::uint32_t n = 1; n <= *times; ++n) {
    step = model;
    step.words.at(1) += std::to_string(n);
    for (auto& [name, value] : step.options) {
      if (value.ends_with('#')) value.replace(value.size() - 1, 1, std::to_string(n));
    }
    if (std::string seen = perform(step); seen != "ok") return seen;
  }
  return "ok";
}

/// The steps that act on the node and its surroundings.
std::optional<std::string> Interpreter::control(Step& step) {
  const std::string& verb = step.verb;
  if (verb == "advance") {
    rig_->advance(to_duration(step.words.at(0)));
  } else if (verb == "step-wall-clock") {
    rig_->step_wall_clock(to_duration(step.words.at(0)));
  } else if (verb == "crash") {
    rig_->crash(step.duration("outage").value_or(Millis{0}));
  } else if (verb == "new-router") {
    rig_->replace_router();
  } else if (verb == "restart-router") {
    rig_->restart_router();
  } else if (verb == "cut" || verb == "mend") {
    rig_->connect(static_cast<ShardId>(std::stoi(step.words.at(0))), verb == "mend");
  } else if (verb == "mute") {
    rig_->mute(static_cast<ShardId>(std::stoi(step.words.at(0))));
  } else if (verb == "post") {
    const std::map<std::string, Rig::Post> ways{
        {"prompt", Rig::Post::prompt}, {"held", Rig::Post::held}, {"twice", Rig::Post::twice}};
    rig_->set_post(ways.at(step.words.at(0)));
  } else if (verb == "disk") {
    rig_->set_low_on_space(step.words.at(0) == "full");
  } else if (verb == "level") {
    rig_->set_level(static_cast<FeatureLevel>(std::stoul(step.words.at(0))));
  } else if (verb == "mark") {
    entries_ = rig_->entries();
  } else {
    return std::nullopt;
  }
  return "ok";
}

/// The steps that change nothing.
std::optional<std::string> Interpreter::inspect(Step& step) {
  const std::string& verb = step.verb;
  const Words& words = step.words;
  if (verb == "entries") return std::to_string(rig_->entries() - entries_);
  if (verb == "granted") return resumption_word(words.at(0));
  if (verb == "answer") {
    const auto& reply = *pending_.at(words.at(0));
    return reply ? word(*reply) : "waiting";
  }
  if (verb == "show") {
    const Reply reply = rig_->ask(ShowJob{job(words.at(0)).id});
    const auto* info = std::get_if<JobInfo>(&reply);
    return info != nullptr ? with_names(fields(*info, words)) : word(reply);
  }
  if (verb == "queue") {
    const Reply reply = rig_->ask(ShowQueue{words.at(0)});
    const auto* info = std::get_if<QueueInfo>(&reply);
    return info != nullptr ? fields(*info, words) : word(reply);
  }
  if (verb == "peek") {
    return word(
        rig_->ask(PeekQueue{words.at(0), step.number("count").value_or(100), step.flag("newest")}));
  }
  if (verb == "totals") {
    const auto totals = std::get<Totals>(rig_->ask(CountAll{}));
    return "queues " + std::to_string(totals.queues) + " unfinished " +
           std::to_string(totals.counts.unfinished());
  }
  if (verb == "jobs") {
    ScanJobs scan{.count = step.number("page").value_or(2),
                  .queue = step.text("queue"),
                  .with_payloads = true,
                  .filter = filter(step)};
    if (step.flag("ordered")) scan.in_order = true;
    if (step.flag("latest")) scan.only_latest = true;
    for (const std::string& status : words)
      scan.statuses.push_back(present(parse_status(status), status));
    return names(this->scan(scan));
  }
  if (verb == "queues") {
    ScanQueues scan{.count = step.number("page").value_or(1), .may_be_stale = step.flag("live")};
    Words queues;
    do {
      const auto page = std::get<QueuePage>(rig_->ask(scan));
      for (const QueueInfo& queue : page.queues)
        queues.push_back(queue.name + ':' + field(queue, "ready"));
      scan.cursor = page.cursor;
    } while (scan.cursor != 0);
    return join(queues);
  }
  return std::nullopt;
}

std::vector<JobInfo> Interpreter::scan(ScanJobs scan) {
  std::vector<JobInfo> jobs;
  do {
    auto page = std::get<JobPage>(rig_->ask(scan));
    std::ranges::move(page.jobs, std::back_inserter(jobs));
    scan.cursor = page.cursor;
  } while (scan.cursor != 0);
  names(jobs);
  return jobs;
}

std::string Interpreter::send_batch(Step& step) {
  Batch batch{SessionId{step.number("session").value_or(0)}, step.number("batch").value_or(1),
              step.number("confirmed").value_or(0)};
  batch.commands = encode(std::vector{step.verb == "fetch" ? Command{lease(step)} : command(step)});
  const auto response = rig_->request(shard_of_queue(step.words.at(0), rig_->shards()), batch);
  if (!response) return "silence";
  return response->expired ? "expired" : word(response->replies.at(0));
}

Operation Interpreter::operation(Step& step) {
  if (step.verb == "fetch")
    return Fetch{lease(step), step.duration("wait").value_or(Millis{0}), step.flag("match")};
  if (auto operation = operator_operation(step)) return *operation;
  if (auto operation = task_operation(step)) return *operation;
  if (auto operation = journal_operation(step)) return *operation;
  if (auto operation = topic_operation(step)) return *operation;
  if (auto operation = message_operation(step)) return *operation;
  if (auto operation = actor_operation(step)) return *operation;
  if (step.verb.ends_with("-queue")) {
    ActOnJobs bulk{{.queue = step.words.at(0), .filter = filter(step)},
                   to_action(step.verb.substr(0, step.verb.find('-'))),
                   step.number("count").value_or(UINT32_MAX)};
    if (bulk.action == Action::redrive) bulk.scan.statuses = {Status::dead};
    if (const auto status = step.text("status"))
      bulk.scan.statuses = {present(parse_status(*status), *status)};
    return bulk;
  }
  if (step.verb == "await")
    return AwaitJob{job(step.words.at(0)).id, step.duration("wait").value_or(Millis{0})};
  return command(step);
}

Command Interpreter::command(Step& step) {
  const std::string& verb = step.verb;
  const std::string& subject = step.words.at(0);
  if (verb == "add") {
    const std::string body =
        step.words.at(1) + std::string(step.number("padding").value_or(0), ' ');
    return Add{{subject, body, job_options(step)}, step.number("maxlen")};
  }
  if (verb == "heartbeat")
    return Heartbeat{job(subject), step.duration("lease"), step.text("progress")};
  if (verb == "finish") return finish(step);
  if (verb == "fail") {
    Fail fail{job(subject),           step.text("error").value_or(""),
              step.duration("delay"), step.flag("fatal"),
              step.flag("crashed"),   step.flag("park")};
    if (const auto blamed = step.text("step")) fail.steps = Words{*blamed};
    return fail;
  }
  if (verb == "release")
    return Release{job(subject), step.duration("delay").value_or(Millis{0}),
                   step.flag("undelivered")};
  if (verb == "config") return configure(step);
  if (verb == "pause") return SetPause{subject, {step.flag("in"), step.flag("out")}};
  Bulk bulk{to_action(verb)};
  for (const std::string& name : step.words) bulk.jobs.push_back(job(name));
  return bulk;
}

JobOptions Interpreter::job_options(Step& step) {
  JobOptions options{step.duration("delay").value_or(Millis{0}),
                     step.duration("lease"),
                     step.duration("ttl"),
                     step.duration("max-run"),
                     step.number("attempts"),
                     step.duration("backoff-min"),
                     step.duration("backoff-max")};
  const std::size_t unread = step.options.size();
  Scheduling scheduling{.priority = std::stoi(step.text("priority").value_or("0")),
                        .key = step.text("key").value_or(""),
                        .tenant = step.text("tenant").value_or(""),
                        .needs = resources(step, "needs"),
                        .unique = step.text("unique").value_or(""),
                        .dedup = step.text("dedup").value_or(""),
                        .debounce = step.text("debounce").value_or(""),
                        .dedup_for = step.duration("dedup-for")};
  if (const auto name = step.text("name")) scheduling.name = *name;
  if (const auto actor = step.text("actor")) {
    scheduling.key = *actor;
    scheduling.to_actor = true;
  }
  if (const auto from_now = step.duration("at")) scheduling.at = rig_->wall() + *from_now;
  if (step.options.size() < unread) options.scheduling = scheduling;
  return options;
}

Finish Interpreter::finish(Step& step) {
  Finish command{job(step.words.at(0)), step.text("result").value_or("")};
  if (const auto change = actor_change(step)) command.change = *change;
  if (const auto next = step.text("next")) command.next = job(*next).id;
  const JobOptions options = job_options(step);
  const std::uint32_t copies = step.number("copies").value_or(1);
  for (std::size_t i = 1; i < step.words.size(); i += 2) {
    command.follow_ups.insert(command.follow_ups.end(), copies,
                              {step.words[i], step.words.at(i + 1), options});
  }
  return command;
}

JobRef Interpreter::job(const std::string& name) const {
  const std::size_t colon = name.find(':');
  const std::string body = name.substr(0, colon);
  const JobId id = body == "unknown" ? JobId{.number = 1} : ids_.at(body);
  if (colon == name.npos) return {id};
  if (name.ends_with(":last"))
    return {id, grants_.contains(body) ? grants_.at(body).back().fence : Fence{}};
  const std::size_t lease = std::stoul(name.substr(colon + 1));
  return {id, lease == 0 ? Fence{} : grants_.at(body).at(lease - 1).fence};
}

std::string Interpreter::with_names(std::string text) const {
  for (const auto& [name, id] : ids_) {
    const std::string written = to_string(id);
    if (const std::size_t at = text.find(written); at != text.npos)
      text.replace(at, written.size(), name);
  }
  return text;
}

std::string Interpreter::word(const Reply& reply) {
  if (auto seen = task_word(reply)) return *seen;
  if (auto seen = journal_word(reply)) return *seen;
  if (auto seen = topic_word(reply)) return *seen;
  if (auto seen = actor_word(reply)) return *seen;
  if (auto seen = operator_word(reply)) return *seen;
  if (const auto* error = std::get_if<Error>(&reply)) return std::string{name(error->code)};
  if (const auto* count = std::get_if<Count>(&reply)) return std::to_string(count->jobs);
  if (const auto* status = std::get_if<Status>(&reply)) return std::string{name(*status)};
  if (const auto* renewed = std::get_if<Renewed>(&reply)) return show(renewed->left);
  if (const auto* job = std::get_if<JobInfo>(&reply)) return fields(*job, {"", "status", "result"});
  if (const auto* page = std::get_if<JobPage>(&reply)) return names(page->jobs);
  if (const auto* leased = std::get_if<Leased>(&reply)) {
    Words bodies;
    for (const Grant& grant : leased->grants) {
      const std::string& body = bodies.emplace_back(name_in(grant.body));
      ids_[body] = grant.id;
      std::vector<Grant>& earlier = grants_[body];
      if (earlier.empty() || earlier.back().token() != grant.token()) earlier.push_back(grant);
    }
    return join(bodies);
  }
  if (std::holds_alternative<Nothing>(reply)) return "none";
  if (std::holds_alternative<QueueCopy>(reply)) return "a copy";
  const bool done = std::holds_alternative<Done>(reply) || std::holds_alternative<Added>(reply);
  return done ? "ok" : "an unexpected reply";
}

std::string Interpreter::names(const std::vector<JobInfo>& jobs) {
  Words bodies;
  for (const JobInfo& job : jobs) ids_[bodies.emplace_back(name_in(job.body))] = job.id;
  return join(bodies);
}

}  // namespace muster::runtime::test
