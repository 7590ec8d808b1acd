#include "protocol/operations/journal.hpp"

#include <array>

#include "protocol/table.hpp"

namespace muster::protocol {
namespace {

using runtime::Exchange;
using runtime::StepEntry;
using runtime::WaitFor;

constexpr auto wait_kinds =
    std::to_array<std::pair<std::string_view, WaitFor::Kind>>({{"sleep", WaitFor::Kind::sleep},
                                                               {"await", WaitFor::Kind::await},
                                                               {"first", WaitFor::Kind::first},
                                                               {"join", WaitFor::Kind::join},
                                                               {"retry", WaitFor::Kind::retry}});

struct Position {
  static constexpr Kind kind = Kind::two_numbers;
  static runtime::WritePosition read(Arguments& in, What /*what*/) {
    const std::uint64_t after = Number<>::read(in, "AFTER's order");
    return {after, Number<0, UINT32_MAX>::read(in, "AFTER's index")};
  }
  static void spell(const std::optional<runtime::WritePosition>& position, Spelling& out) {
    if (position) out.add({std::to_string(position->after), std::to_string(position->index)});
  }
};

void item_to_write(Parameters& in, Exchange::Write& write) {
  in.argument<Name>("stream", "the stream's name", write.stream);
  in.argument<Payload>("item", "the item", write.item);
  in.option<Position>("AFTER order index", write.position);
}

void value_to_record(Parameters& in, Exchange::Value& value) {
  in.argument<Name>("name", "the step's name", value.name);
  in.argument<Payload>("value", "the value", value.value);
  in.option<Duration>("TOOK d", value.took);
}

void failure_to_record(Parameters& in, Exchange::Failure& failure) {
  in.argument<Name>("name", "the step's name", failure.name);
  failure_of_step(in, failure.how);
}

void wait_to_list(Parameters& in, WaitFor& wait) {
  in.argument<Name>("name", "the step's name", wait.name);
  in.argument<Choice<wait_kinds>>("kind", "the kind of wait", wait.kind);
  in.option<Name>("SIGNAL s", wait.signals).many();
  in.flag("CHILD", wait.child);
  in.flag("ANY", wait.any);
  in.option<Duration>("WITHIN d", wait.within);
}

void reply_entries(ReplyVisitor& out, std::vector<StepEntry>& entries) {
  out.list("entries", entries, reply_entry);
}

}  // namespace

void failure_of_step(Parameters& in, runtime::FailStep& fail) {
  in.argument<Number<1, UINT32_MAX>>("attempts", "attempts", fail.attempts);
  in.option<Text>("ERROR text", fail.error);
  in.option<Duration>("DELAY d", fail.delay);
  in.option<Backoff>("BACKOFF d d", fail);
}

void reply_child(ReplyVisitor& out, runtime::ChildOutcome& child) {
  out.tuple();
  out.field("name", child.name);
  out.converted("id", child.id, child.id != runtime::JobId{} ? to_string(child.id) : "",
                [](std::string_view text) {
                  auto id = runtime::parse_job_id(text);
                  return id ? *id : runtime::JobId{};
                });
  out.field("status", child.status);
  out.outcome(child.status, child.text, child.text);
}

void reply_entry(ReplyVisitor& out, StepEntry& entry) {
  out.tuple();
  out.field("name", entry.name);
  out.word("kind", entry.kind);
  out.word("state", entry.state);
  out.field("order", entry.order);
  out.optional_payload("value", entry.value);
  out.record();
  const Leaf sometimes{.sometimes = true};
  if (out.has(entry.failures > 0)) out.field("failures", entry.failures, sometimes);
  if (out.has(entry.due.has_value())) out.field("due", entry.due, sometimes);
  if (out.has(!entry.winner.empty())) out.field("winner", entry.winner, sometimes);
  const bool has_children =
      entry.kind == StepEntry::Kind::join || entry.kind == StepEntry::Kind::map;
  if (out.has(has_children)) out.field("total", entry.total, sometimes);
  if (out.has(has_children && entry.state == StepEntry::State::done &&
              entry.children.size() == entry.total))
    out.sometimes_list("children", entry.children, reply_child);
}

constexpr Spec<runtime::ReadRecord, std::optional<runtime::RecordPage>> read_record{
    {.command = "RECORD",
     .summary = "Read a page of a task's record",
     .roles = workers,
     .scope = Scope::named,
     .route = {"readRecord", "GET /leases/{token}/steps"}},
    [](Parameters& in, runtime::ReadRecord& read) {
      in.token(read.job);
      in.option<Number<0, UINT32_MAX>>("FROM n", read.from);
    },
    [](ReplyVisitor& out, runtime::RecordPage& page) {
      out.tuple();
      out.field("next", page.next);
      reply_entries(out, page.entries);
    }};

constexpr Spec<Exchange, runtime::Exchanged> exchange_steps{
    {.command = "STEPS",
     .summary = "Record steps and writes, and wait for any of several things, as one change",
     .roles = workers,
     .scope = Scope::named,
     .route = {"exchangeSteps", "POST /leases/{token}/steps"},
     .repeatable = true},
    [](Parameters& in, Exchange& exchange) {
      in.token(exchange.job);
      in.argument<Number<1>>("number", "the exchange's number", exchange.number);
      in.option<Text>("PROGRESS text", exchange.progress);
      in.flag("SUSPEND", exchange.suspend);
      in.option<Number<1>>("KEEPER n", exchange.keeper.id);
      in.objects<item_to_write>("WRITE", exchange.writes);
      in.objects<value_to_record>("SET", exchange.values);
      in.objects<value_to_record>("CHECKPOINT", exchange.checkpoints);
      in.objects<failure_to_record>("FAILED", exchange.failures);
      in.objects<wait_to_list>("WAIT", exchange.waits);
    },
    [](ReplyVisitor& out, runtime::Exchanged& exchanged) {
      using runtime::Millis;
      out.tuple();
      out.field("suspended", exchanged.suspended);
      out.converted(
          "due-in-ms", exchanged.due_in, exchanged.due_in.value_or(Millis{-1}),
          [](Millis left) { return left < Millis{0} ? std::nullopt : std::optional{left}; });
      reply_entries(out, exchanged.entries);
      out.field("pause-ms", exchanged.pause);
    },
    [](Exchange& exchange) -> Submission {
      for (WaitFor& wait : exchange.waits) {
        if (wait.kind == WaitFor::Kind::await && wait.signals.empty()) wait.signals = {wait.name};
      }
      return to_operation(std::move(exchange));
    }};

constexpr Spec<runtime::WakeTask, runtime::Done> wake_task{
    {.command = "WAKE",
     .summary = "Make ready a task that this lease has suspended",
     .roles = workers,
     .scope = Scope::named,
     .route = {"wakeTask", "POST /leases/{token}/wake"},
     .repeatable = true},
    [](Parameters& in, runtime::WakeTask& wake) { in.token(wake.job); },
    reply_ok};

constexpr Spec<runtime::ShowStep, std::optional<StepEntry>> show_step{
    {.command = "STEPSHOW",
     .summary = "Read a step of any job, with its whole value",
     .roles = every_role,
     .scope = Scope::named,
     .route = {"showStep", "GET /jobs/{id}/steps/{name}"},
     .absence = {"step"}},
    [](Parameters& in, runtime::ShowStep& show) {
      in.job(show.id);
      in.argument<Name>("name", "the step's name", show.name);
    },
    reply_entry};

constexpr auto journal_specs =
    std::to_array<const AnySpec*>({&exchange_steps, &read_record, &wake_task, &show_step});
constexpr Group journal_operations{"journal", journal_specs};

}  // namespace muster::protocol
