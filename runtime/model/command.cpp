#include "runtime/model/command.hpp"

#include <algorithm>

#include "runtime/model/limits.hpp"
#include "runtime/model/validator.hpp"

namespace muster::runtime {
namespace {

/// `version-trace-parent-flags` in lower-case hex. A later version may go on after a dash.
bool is_traceparent(std::string_view text) {
  constexpr std::string_view shape = "00-00000000000000000000000000000000-0000000000000000-00";
  if (text.size() < shape.size() || text.size() > limits::name_bytes) return false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const bool hex = (text[i] >= '0' && text[i] <= '9') || (text[i] >= 'a' && text[i] <= 'f');
    if (i >= shape.size() ? !hex && text[i] != '-' : shape[i] == '-' ? text[i] != '-' : !hex)
      return false;
  }
  return !text.starts_with("ff") && text.substr(3, 32) != shape.substr(3, 32) &&
         text.substr(36, 16) != shape.substr(36, 16) &&
         (text.size() == shape.size() || (!text.starts_with("00") && text[shape.size()] == '-'));
}

class Rules : public Validator {
 public:
  void operator()(const Add& add) {
    (*this)(add.job);
    require(add.max_length != 0U, "MAXLEN must be at least 1");
    require(!add.max_length || !*add.job.options.scheduling->to_actor, "ACTOR excludes MAXLEN");
    at_most("the name for ONCE", add.once->size(), limits::name_bytes);
    at_most("the cause", add.cause->size(), limits::detail_bytes);
  }

  void operator()(const Lease& lease) {
    require(!lease.queues.empty(), "a fetch needs at least one queue");
    at_most("the fetch", lease.queues.size(), limits::queues_per_fetch, "queues");
    for (const std::string& queue : lease.queues) queue_name(queue);
    at_most("the receive's name", lease.receive->name.size(), limits::name_bytes, "bytes");
    require(lease.count > 0, "COUNT must be at least 1");
    positive("the lease", lease.duration);
    require(lease.with_state->run > 0, "RUN must be at least 1");
    require(lease.with_state->run == 1 || lease.fenced, "RUN needs WITHLEASE");
    at_most("the run", lease.with_state->run, limits::run, "jobs");
    const Offers& offers = *lease.offers;
    resources(offers.free);
    resources(offers.capacity);
    require(offers.capacity.empty() || fits(offers.free, offers.capacity),
            "OFFERS must not exceed CAPACITY");
  }

  void operator()(const Heartbeat& heartbeat) { positive("the lease", heartbeat.duration); }

  void operator()(const Finish& finish) {
    token(finish.job);
    at_most("the result", finish.result.size(), limits::body_bytes);
    at_most("the finish", finish.follow_ups.size() + finish.records.size(), limits::follow_ups,
            "follow-ups");
    std::size_t bytes = finish.result.size() + actor_change(*finish.change);
    for (const NewJob& job : finish.follow_ups) {
      (*this)(job);
      bytes += job.body.size();
    }
    for (const AddRecord& record : finish.records) {
      refuse(check_record(record));
      bytes += record.body.size();
      for (const std::string& body : record.more_bodies) bytes += body.size();
    }
    at_most("the result with its follow-ups", bytes, limits::finish_bytes);
  }

  void operator()(const Fail& fail) {
    token(fail.job);
    duration("the delay", fail.delay);
    require(!fail.park || (!fail.fatal && !fail.delay), "PARK excludes FATAL and DELAY");
    at_most("the failure", fail.steps->size(), limits::waits, "steps");
    for (const std::string& step : *fail.steps) name("the step's name", step);
  }

  void operator()(const Release& release) {
    token(release.job);
    duration("the delay", release.delay);
  }

  void operator()(const Bulk& bulk) {
    require(bulk.action <= Bulk::Action::cancel, "unknown action");
    at_most("the command", bulk.jobs.size(), limits::jobs_per_command, "job ids");
  }

  void operator()(const Step& step) {
    token(step.job);
    name("the step's name", step.name);
    std::visit([this](const auto& action) { (*this)(action); }, step.action);
  }

  void operator()(const Signal& signal) {
    name("the signal's name", signal.name);
    at_most("the payload", signal.payload.size(), limits::body_bytes);
    if (signal.dedup) name("the key for DEDUP", *signal.dedup);
  }

  void operator()(const Exchange& exchange) {
    token(exchange.job);
    require(exchange.number > 0, "exchanges are numbered from 1");
    require(!exchange.suspend || !exchange.waits.empty(), "SUSPEND needs something to wait for");
    at_most("the exchange",
            std::max({exchange.writes.size(), exchange.values.size(), exchange.checkpoints.size(),
                      exchange.failures.size(), exchange.waits.size()}),
            limits::exchange_items, "items of one sort");
    std::size_t bytes = 0;
    for (const Exchange::Write& write : exchange.writes)
      bytes += stream_item(write.stream, write.item);
    for (const auto* values : {&exchange.values, &exchange.checkpoints}) {
      for (const Exchange::Value& value : *values) {
        name("the step's name", value.name);
        at_most("the value", value.value.size(), limits::body_bytes);
        duration("TOOK", value.took);
        bytes += value.value.size();
      }
    }
    at_most("the exchange", bytes, limits::exchange_bytes);
    for (const Exchange::Failure& failure : exchange.failures) {
      name("the step's name", failure.name);
      (*this)(failure.how);
    }
    std::size_t awaited = 0;
    for (const WaitFor& wait : exchange.waits) {
      (*this)(wait);
      awaited += wait.signals.size() + (wait.child || wait.kind == WaitFor::Kind::join ? 1 : 0);
    }
    at_most("the task", awaited, limits::waits, "signals and joins that it awaits at once");
  }

  void operator()(const WakeTask& wake) { token(wake.job); }

  void operator()(const WriteStream& write) {
    token(write.job);
    at_most("the write", write.items.size(), limits::exchange_items, "items");
    std::size_t bytes = 0;
    for (const std::string& item : write.items) bytes += stream_item(write.stream, item);
    at_most("the write", bytes, limits::exchange_bytes);
  }

  void operator()(const HostActors& host) {
    queue_name(host.queue);
    require(host.keeper != 0, "a host needs a number other than 0");
    duration("the idle time", host.max_idle);
  }

  void operator()(const ChangeActor& command) {
    queue_name(command.queue);
    name("the key", command.key);
    at_most("the change", actor_change(command.change), limits::finish_bytes);
  }

  void operator()(const Rewind& rewind) { name("the step's name", rewind.step); }

  void operator()(const Redrive& redrive) {
    if (redrive.body) at_most("the body", redrive.body->size(), limits::body_bytes);
    if (redrive.step) name("the step's name", *redrive.step);
  }

  void operator()(const DropQueue& drop) { queue_name(drop.queue); }

  void operator()(const LimitTenant& command) {
    queue_name(command.queue);
    name("the tenant", command.tenant);
    rate(command.limits.rate);
  }

  void operator()(const CheckIn& check_in) {
    const WorkerReport& worker = check_in.worker;
    require(!worker.name.empty(), "the worker's name is empty");
    at_most("the worker's name", worker.name.size(), limits::name_bytes);
    at_most("the worker's kind", worker.kind.size(), limits::worker_bytes);
    at_most("the host name", worker.host.size(), limits::name_bytes);
    at_most("the worker", worker.queues.size() + worker.topics.size(), limits::queues_per_fetch,
            "queues and topics");
    std::size_t bytes = 0;
    for (const auto* names : {&worker.queues, &worker.topics}) {
      for (const std::string& each : *names) {
        queue_name(each);
        bytes += each.size();
      }
    }
    at_most("the list of its queues", bytes, limits::worker_queue_bytes);
  }

  void operator()(const DrainWorker& drain) { name("the worker's name", drain.name); }

  void operator()(const Configure& configure) {
    queue_name(configure.queue);
    (*this)(configure.change);
    require(configure.queue.empty() || configure.change.dead_letter_queue != configure.queue,
            "a queue cannot be its own dead-letter-queue");
  }

  void operator()(const QueueCopy& copy) {
    queue_name(copy.queue);
    (*this)(copy.settings);
  }

  void operator()(const SetPause& pause) { queue_name(pause.queue); }

  void operator()(const Deliver& deliver) {
    require(deliver.from < limits::shards, "no such shard");
    for (const Letter& letter : deliver.letters)
      std::visit([this](const auto& each) { (*this)(each); }, letter);
  }

  void operator()(const Enrol& enrol) {
    require(enrol.node != 0 && enrol.voters > 0, "a member needs an id, and a shard a voter");
    at_most("the host name", enrol.contact.address.host.size(), limits::name_bytes);
  }

  void operator()(const Dismiss& /*dismiss*/) {}

  void operator()(const CronCommand& command) {
    std::visit([this](const auto& action) { (*this)(action); }, command.action);
  }

  void operator()(const TopicCommand& command) { refuse(check_topic(command)); }

  void operator()(const MessageCommand& command) {
    name("the queue name", command.queue);
    std::visit([this](const auto& action) { (*this)(action); }, command.action);
    const auto* move = std::get_if<StartMove>(&command.action);
    require(move == nullptr || move->destination != command.queue,
            "a queue's messages cannot be moved to itself");
  }

 private:
  void operator()(const TopicLetter& letter) {
    const auto* record = std::get_if<AddRecord>(&letter);
    refuse(record != nullptr ? check_record(*record) : check_topic(std::get<TopicCopy>(letter)));
  }
  void operator()(const FollowUp& follow_up) {
    (*this)(follow_up.job);
    queue_name(*follow_up.otherwise);
  }
  void operator()(const OfferAnswered& /*answer*/) {}
  void operator()(const ChildEnded& ended) {
    require(is_finished(ended.status) && ended.status <= Status::expired, "no such outcome");
  }
  void operator()(const CancelChild& /*cancel*/) {}
  void operator()(const UnwindChild& /*unwind*/) {}
  void operator()(const ChildUnwound& /*unwound*/) {}
  void operator()(const ReleaseChild& /*release*/) {}
  void operator()(const Overlapped& /*overlapped*/) {}
  void operator()(const Sounding& sounding) { queue_name(sounding.queue); }
  void operator()(const AskProbe& /*probe*/) {}

  void operator()(const DeclareQueue& declare) { (*this)(declare.change); }
  void operator()(const AmendQueue& amend) { (*this)(amend.change); }
  void operator()(const PurgeQueue& /*purge*/) {}
  void operator()(const DeleteQueue& /*deletion*/) {}
  void operator()(const DeleteMessage& deletion) { token(deletion.receipt); }
  void operator()(const CancelMove& /*cancel*/) {}

  void operator()(const SetVisibility& change) {
    token(change.receipt);
    duration("the timeout", change.timeout);
  }

  void operator()(const RepeatReceive& repeat) {
    name("the receive's name", repeat.name);
    duration("the timeout", repeat.timeout);
  }

  void operator()(const StartMove& start) {
    queue_name(start.destination);
    require(start.rate != 0U && start.rate <= limits::moves_per_second,
            "the rate must be from 1 to 500");
  }

  void operator()(const QueueChange& change) {
    duration("the delay", change.delay);
    duration("the wait", change.wait);
    positive("the retention", change.life);
  }

  /// Its expression and zone are the router's to check, since replicas may differ about a zone.
  void operator()(const SetSchedule& set) {
    const Schedule& schedule = set.schedule;
    const Scheduling& names = *schedule.job.options.scheduling;
    name("the schedule's name", schedule.name);
    (*this)(schedule.job);
    require(schedule.overlap <= Overlap::skip && schedule.catch_up <= CatchUp::all, "no such rule");
    require(!names.at, "a schedule's job cannot have AT: its expression gives the time");
    require(!names.name, "a schedule's job cannot have a NAME: only one could be added");
    require(schedule.overlap == Overlap::allow || names.claim().empty(),
            "OVERLAP skip excludes UNIQUE, DEDUP and DEBOUNCE");
  }

  void operator()(const DeleteSchedule& removal) { name("the schedule's name", removal.name); }
  void operator()(const PauseSchedule& pause) { name("the schedule's name", pause.name); }
  void operator()(const RunSchedule& run) { name("the schedule's name", run.name); }

  void operator()(const SetStep& set) {
    at_most("the value", set.value.size(), limits::body_bytes);
  }

  void operator()(const FailStep& fail) {
    require(fail.attempts > 0, "attempts must be at least 1");
    duration("the delay", fail.delay);
    backoff(fail);
  }

  void operator()(const Sleep& sleep) { duration("the sleep", sleep.duration); }

  void operator()(const AwaitSignal& await) {
    name("the signal's name", await.signal);
    duration("WITHIN", await.within);
  }

  void operator()(const Spawn& spawn) { step_job(spawn.job); }
  void operator()(const Undo& undo) { step_job(undo.job); }
  void operator()(const Join& join) { require(join.count > 0, "COUNT must be at least 1"); }

  void operator()(const First& first) {
    require(!first.signals.empty() || first.child || first.within,
            "FIRST needs a SIGNAL, CHILD or WITHIN");
    at_most("FIRST", first.signals.size(), limits::waits, "signals");
    for (const std::string& signal : first.signals) name("the signal's name", signal);
    duration("WITHIN", first.within);
  }

  void operator()(const WaitFor& wait) {
    using Kind = WaitFor::Kind;
    name("the step's name", wait.name);
    require(wait.kind <= Kind::retry, "no such wait");
    if (wait.kind <= Kind::first)
      (*this)(First{wait.signals, wait.child, wait.within.value_or(Millis{0})});
    const bool has_some = !wait.signals.empty() || wait.child || wait.within;
    require(wait.kind != Kind::sleep || (wait.within && wait.signals.empty()),
            "a sleep takes WITHIN, and no SIGNAL");
    require(wait.kind != Kind::await || wait.signals.size() == 1, "an await takes one SIGNAL");
    require(wait.kind != Kind::first || has_some, "first needs a SIGNAL, CHILD or WITHIN");
    require(wait.kind <= Kind::first || !has_some, "a join or a retry takes no SIGNAL or WITHIN");
    require(!wait.child || wait.kind == Kind::first, "only first takes CHILD");
    require(!wait.any || wait.kind == Kind::join, "only a join takes ANY");
  }

  void operator()(const MapItems& map) {
    step_job(map.job);
    require(map.job.options.scheduling->key.empty() || *map.job.options.scheduling->to_actor,
            "a map's children cannot have a KEY; to run them one at a time, give PARALLEL 1");
    require(map.parallel != 0U, "PARALLEL must be at least 1");
    require(map.width > 0, "a queue has at least one part");
    at_most("the command", map.items.size(), limits::exchange_items, "items");
    at_most("the map", map.first + map.items.size(), limits::map_items, "items");
    std::size_t bytes = 0;
    for (const MapItems::Item& item : map.items) {
      at_most("the body", item.body.size(), limits::body_bytes);
      bytes += item.body.size();
    }
    at_most("the command", bytes, limits::exchange_bytes);
  }

  /// Returns its size.
  std::size_t actor_change(const ActorChange& change) {
    std::size_t bytes = change.state ? change.state->size() : 0;
    at_most("the state", bytes, limits::body_bytes);
    require(!change.state || !change.forget, "STATE and FORGET exclude each other");
    at_most("the change", std::max(change.timers.size(), change.cancelled_timers.size()),
            limits::actor_timers, "timers");
    for (const std::string& timer : change.cancelled_timers) name("the timer's name", timer);
    for (const ActorChange::Timer& timer : change.timers) {
      name("the timer's name", timer.name);
      duration("the timer", timer.delay);
      at_most("the timer's body", timer.body.size(), limits::timer_body_bytes);
      bytes += timer.body.size();
    }
    return bytes;
  }

  /// Returns its size.
  std::size_t stream_item(const std::string& stream, const std::string& item) {
    name("the stream's name", stream);
    if (stream != log_stream) at_most("the item", item.size(), limits::stream_item_bytes);
    return item.size();
  }

  void step_job(const NewJob& job) {
    require(!job.options.scheduling->name,
            "a child or an undo cannot have a NAME: its step's name already makes it happen once");
    (*this)(job);
    require(job.options.scheduling->claim().empty(),
            "a child or an undo cannot have UNIQUE, DEDUP or DEBOUNCE: its step's name already "
            "makes it happen once");
  }

  void operator()(const QueueSettings& settings) {
    positive("a queue's lease", settings.lease);
    duration("the retention", settings.retention);
    retries(settings);
    require(settings.width() > 0, "shards must be at least 1");
    require(settings.width() <= 1 || settings.max_length.value_or(0) == 0,
            "a queue on several shards cannot have a max-length");
    rate(settings.rate);
    rate(settings.tenant_rate);
    const bool limited = settings.concurrency > 0U || settings.tenant_concurrency > 0U ||
                         settings.rate.value_or(Rate{}).count > 0 ||
                         settings.tenant_rate.value_or(Rate{}).count > 0;
    require(settings.width() <= 1 || !limited,
            "a queue on several shards cannot have a concurrency or rate limit");
    require(settings.priority_aging.value_or(Millis{0}) >= Millis{0} &&
                settings.priority_aging <= max_aging,
            "priority-aging must be at most 365d");
    positive("the dedup-window", settings.dedup_window);
    queue_name(settings.dead_letter_queue.value_or(""));
    at_most("the topic name", settings.events_topic.value_or("").size(), limits::name_bytes);
  }

  void operator()(const NewJob& job) {
    const JobOptions& options = job.options;
    queue_name(job.queue);
    at_most("the body", job.body.size(), limits::body_bytes);
    duration("the delay", options.delay);
    duration("the lease", options.lease);
    positive("the TTL", options.ttl);
    require(!options.ttl || options.delay < *options.ttl, "the delay must be shorter than the TTL");
    retries(options);
    if (options.message) {
      duration("the delay", options.message->delay);
      at_most("the group", options.message->group.size(), limits::name_bytes, "bytes");
      at_most("what the message carries", options.message->weight(), limits::body_bytes, "bytes");
    }
    if (options.trace)
      require(is_traceparent(*options.trace),
              "TRACEPARENT must be as W3C Trace Context defines it");
    if (!options.scheduling) return;
    (*this)(*options.scheduling);
    require(!options.scheduling->at || options.delay == Millis{0},
            "AT and DELAY exclude each other");
  }

  void operator()(const Scheduling& scheduling) {
    require(-limits::priority <= scheduling.priority && scheduling.priority <= limits::priority,
            "the priority must be from -1000000 to 1000000");
    require(!scheduling.at || (WallTime{} <= *scheduling.at && *scheduling.at <= last_time),
            "AT must be from 1970 to 9999");
    at_most("the key", scheduling.key.size(), limits::name_bytes);
    at_most("the tenant", scheduling.tenant.size(), limits::name_bytes);
    resources(scheduling.needs);
    const std::size_t others =
        scheduling.unique.size() + scheduling.dedup.size() + scheduling.debounce.size();
    if (scheduling.name) {
      name("the NAME", *scheduling.name);
      require(others == 0, "NAME excludes UNIQUE, DEDUP and DEBOUNCE");
    }
    const std::size_t claim = scheduling.claim().size();
    require(others == claim || scheduling.name, "UNIQUE, DEDUP and DEBOUNCE exclude each other");
    at_most("the name for UNIQUE, DEDUP or DEBOUNCE", claim, limits::name_bytes);
    positive("DEDUPFOR", scheduling.dedup_for);
    require(!scheduling.dedup_for || !scheduling.dedup.empty(), "DEDUPFOR needs DEDUP");
    if (!*scheduling.to_actor) return;
    require(!scheduling.key.empty(), "a message to an actor needs a KEY");
    require(claim == 0 || !scheduling.dedup.empty(),
            "a message to an actor can have DEDUP, but not UNIQUE, DEBOUNCE or NAME");
  }

  void rate(const std::optional<Rate>& limit) {
    if (limit && limit->count > 0) positive("a rate's period", limit->period);
  }

  void resources(const Resources& list) {
    require(is_well_formed(list), "resources must be a list such as gpu=1,ram=8");
  }

  template <class Options>
  void retries(const Options& options) {
    positive("max-run", options.max_run);
    require(options.attempts != 0U, "attempts must be at least 1");
    backoff(options);
  }

  template <class Options>
  void backoff(const Options& options) {
    duration("the backoff", options.backoff_min);
    duration("the backoff", options.backoff_max);
    require(!options.backoff_max || options.backoff_min <= options.backoff_max,
            "the shortest backoff must not exceed the longest");
  }

  void queue_name(const std::string& queue) {
    at_most("the queue name", queue.size(), limits::name_bytes);
  }

  void token(const JobRef& job) {
    if (!job.fence) refuse(bare_id_error());
  }
};

}  // namespace

std::optional<Error> check(const Command& command) {
  Rules rules;
  std::visit([&](const auto& each) { rules(each); }, command);
  return std::move(rules).first_error();
}

std::optional<Error> check(const Lease& lease) {
  Rules rules;
  rules(lease);
  return std::move(rules).first_error();
}

}  // namespace muster::runtime
