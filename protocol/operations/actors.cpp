#include "protocol/operations/actors.hpp"

#include <array>

#include "protocol/json/json.hpp"
#include "protocol/operations/actor_change.hpp"
#include "protocol/operations/new_job.hpp"
#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

using runtime::ActorInfo;
using runtime::ChangeActor;

/// `queue key`.
void queue_and_key(Parameters& in, auto& actor) {
  in.queue(actor.queue);
  in.argument<Name>("key", "the key", actor.key);
}

/// `queue key body`.
void message_to_actor(Parameters& in, runtime::NewJob& job) {
  in.queue(job.queue);
  in.argument<Boxed<Name, &runtime::Scheduling::key>>("key", "the key", job.options.scheduling);
  in.argument<Payload>("body", "the body", job.body);
  job.options.scheduling.edit().to_actor = true;
}

/// A key as JSON's `cursor`, which has to hold any bytes, and to go into a URL as it is.
struct KeyCursor {
  static constexpr Kind kind = Kind::text;
  static std::string read(Arguments& in, What what) {
    std::string text{in.text(what)};
    std::ranges::replace(text, '-', '+');
    std::ranges::replace(text, '_', '/');
    auto key = decode_base64(text.append((4 - text.size() % 4) % 4, '='));
    if (!key) in.refuse_value(what, "that of the page before");
    return key.value_or("");
  }
  static std::string spell(const std::string& key) {
    std::string text = encode_base64(key);
    std::ranges::replace(text, '+', '-');
    std::ranges::replace(text, '/', '_');
    std::erase(text, '=');
    return text;
  }
};

void reply_timer(ReplyVisitor& out, ActorInfo::Timer& timer) {
  out.tuple();
  out.field("name", timer.name);
  out.field("due-in-ms", timer.due_in);
  out.payload("body", timer.body);
  out.field("fired", timer.fired);
}

}  // namespace

void reply_actor(ReplyVisitor& out, ActorInfo& actor, bool payloads) {
  const Leaf sometimes{.sometimes = true};
  out.record();
  out.field("queue", actor.queue);
  out.field("key", actor.key);
  if (out.is_json() && out.has(!is_utf8(actor.key)))
    out.field("key-base64", encode_base64(actor.key), sometimes);
  if (out.has(payloads))
    out.optional_payload("state", actor.state,
                         {.sometimes = !payloads, .encoding = state_encoding});
  out.field("state-bytes", actor.state_bytes);
  out.field("timer-count", actor.timer_count);
  if (payloads) {
    out.list("timers", actor.timers, reply_timer);
  } else if (out.describes()) {
    out.sometimes_list("timers", actor.timers, reply_timer);
  }
  out.field("mailbox", actor.mailbox);
  out.field("current", actor.current);
  out.time_or_null("handled", actor.handled);
  out.field("worker", actor.worker);
  out.field("active", actor.active);
}

constexpr Spec<runtime::Add, runtime::Added> tell_actor{
    {.command = "TELL",
     .summary = "Send a message to an actor",
     .roles = producers,
     .scope = Scope::named,
     .route = {"tellActor", "POST /queues/{queue}/actors/{key}/tell", /*creates=*/true}},
    [](Parameters& in, runtime::Add& add) {
      message_to_actor(in, add.job);
      message_options(in, add.job.options);
    },
    [](ReplyVisitor& out, runtime::Added& added) { out.word("id", added.id); }};

constexpr Spec<AskActor, ActorAnswer> ask_actor{
    {.command = "ASK",
     .summary = "Send a message to an actor, and wait for its reply",
     .roles = producers,
     .scope = Scope::named,
     .route = {"askActor", "POST /queues/{queue}/actors/{key}/ask"},
     .runs_alone = true},
    [](Parameters& in, AskActor& ask) {
      if (in.is_json()) ask.wait = std::chrono::seconds{30};
      message_to_actor(in, ask.add.job);
      // In JSON a timeout of 0 does not wait, and only an argument's is seen.
      in.argument<Timeout>("timeout", "the timeout", ask.wait).optional().json_only();
      in.option<Timeout>("TIMEOUT ms", ask.wait).resp_only();
      message_options(in, ask.add.job.options);
    },
    [](ReplyVisitor& out, ActorAnswer& answer) {
      out.tuple();
      out.field("id", answer.id);
      out.field("status", answer.status);
      if (answer.status || out.describes())
        out.outcome(answer.status.value_or(runtime::Status{}), answer.result, answer.error);
    },
    by_planner};

constexpr Spec<runtime::GetState, std::optional<runtime::StepValue>> get_state{
    {.command = "STATE",
     .summary = "Read an actor's committed state, without entering its mailbox",
     .roles = {.reader = true, .worker = true},
     .scope = Scope::named,
     .route = {"getState", "GET /queues/{queue}/actors/{key}/state"},
     .absence = {"state", /*as_bulk=*/true}},
    queue_and_key,
    [](ReplyVisitor& out, runtime::StepValue& state) {
      out.field("state", state.bytes, {.type = Leaf::Type::payload, .encoding = state_encoding});
    }};

constexpr Spec<runtime::ShowActor, std::optional<ActorInfo>> get_actor{
    {.command = "ASHOW",
     .summary = "Describe an actor",
     .roles = readers,
     .scope = Scope::named,
     .route = {"getActor", "GET /queues/{queue}/actors/{key}"},
     .absence = {"actor"}},
    queue_and_key,
    [](ReplyVisitor& out, ActorInfo& actor) { reply_actor(out, actor, /*payloads=*/true); }};

constexpr Spec<runtime::ScanActors, runtime::ActorPage> list_actors{
    {.command = "ASCAN",
     .summary = "List a queue's actors, in the order of their keys",
     .roles = readers,
     .scope = Scope::named,
     .route = {"listActors", "GET /queues/{queue}/actors"}},
    [](Parameters& in, runtime::ScanActors& scan) {
      in.queue(scan.queue);
      in.option<Text>("PREFIX p", scan.prefix);
      in.option<Text>("AFTER key", scan.after);
      in.option<KeyCursor>("CURSOR c", scan.after).json_only();  // It wins over `after`.
      in.option<HowMany>("COUNT n", scan.count);
      in.flag("WITHSTATE", scan.with_payloads);
    },
    [](ReplyVisitor& out, runtime::ActorPage& page, const runtime::ScanActors& scan) {
      out.tuple();
      if (out.is_json()) {
        std::string cursor = KeyCursor::spell(page.next);
        out.text_or_null("cursor", cursor);
      } else {
        out.field("next", page.next);
      }
      out.list("actors", page.actors, [&scan](ReplyVisitor& item, ActorInfo& actor) {
        reply_actor(item, actor, scan.with_payloads);
      });
    }};

constexpr Spec<ChangeActor, runtime::Count> set_actor{
    {.command = "ASET",
     .summary = "Change an actor's state and timers, from outside its mailbox",
     .scope = Scope::named,
     .route = {"setActor", "PUT /queues/{queue}/actors/{key}"}},
    [](Parameters& in, ChangeActor& set) {
      queue_and_key(in, set);
      actor_change_options(in, set.change);
      in.flag("IFNEW", set.only_if_new);
    },
    [](ReplyVisitor& out, runtime::Count& existed) { out.field("existed", existed.jobs); },
    [](ChangeActor& set) -> Submission {
      const runtime::ActorChange& change = set.change;
      if (change.state || change.forget || !change.timers.empty() ||
          !change.cancelled_timers.empty())
        return to_operation(std::move(set));
      return runtime::Reply{runtime::Error{{}, "ASET needs STATE, FORGET, TIMER or UNTIMER"}};
    }};

constexpr Spec<ChangeActor, runtime::Count> delete_actor{
    {.command = "ADELETE",
     .summary = "Delete an actor's state and timers",
     .scope = Scope::named,
     .route = {"deleteActor", "DELETE /queues/{queue}/actors/{key}"}},
    queue_and_key,
    reply_count,
    [](ChangeActor& removal) -> Submission {
      removal.change.forget = removal.cancel_timers = true;
      return to_operation(std::move(removal));
    }};

constexpr Spec<runtime::HostActors, runtime::ActorHosts> host_actors{
    {.command = "HOST",
     .summary = "Say that a worker keeps a queue's actors in memory",
     .roles = workers,
     .scope = Scope::named,
     .route = {"hostActors", "PUT /queues/{queue}/hosts/{keeper}"},
     .repeatable = true},
    [](Parameters& in, runtime::HostActors& host) {
      in.queue(host.queue);
      in.argument<Number<1>>("keeper", "the keeper", host.keeper);
      in.option<Text>("WORKER name", host.worker);
      in.option<Duration>("IDLE d", host.max_idle);
      in.flag("LEAVE", host.leaving);
    },
    [](ReplyVisitor& out, runtime::ActorHosts& hosts) { out.list("keepers", hosts.keepers); }};

constexpr auto actor_specs =
    std::to_array<const AnySpec*>({&tell_actor, &ask_actor, &get_state, &get_actor, &list_actors,
                                   &set_actor, &delete_actor, &host_actors});
constexpr Group actor_operations{"actors", actor_specs};

}  // namespace muster::protocol
