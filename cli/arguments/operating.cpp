// The subcommands with which an operator looks after queues and workers.

#include "cli/arguments/subcommands.hpp"

namespace muster::cli {
namespace {

template <class Command>
void describe_queue(Syntax syntax, Command& command) {
  syntax.name("QUEUE", "", "The queue", command.queue)->required();
  syntax.literal(command.client);
}

void describe(Syntax syntax, QueueLimit& limit) {
  describe_queue(syntax, limit);
  syntax.name("TENANT", "", "The tenant", limit.tenant)->required();
  syntax.option("--concurrency", "N", "Its jobs that may run at once; 0 is no limit",
                [&limit](Text text) {
                  limit.limits.concurrency =
                      static_cast<std::uint32_t>(read_number("--concurrency", text, 0, UINT32_MAX));
                });
  syntax.option("--rate", "N/D", "Its jobs that may start in a time; 0 is no limit",
                [&limit](Text text) {
                  limit.limits.rate = runtime::parse_rate(text);
                  if (!limit.limits.rate) refuse_value("--rate", runtime::rate_syntax, text);
                });
  syntax.footer(
      "Whichever is left out follows the queue's tenant-concurrency or tenant-rate again.\n\n"
      "Example:\n  muster queue limit mail acme --concurrency 50 --rate 100/1s");
}

void describe(Syntax syntax, QueueDelete& removal) {
  describe_queue(syntax, removal);
  syntax.yes(removal.confirmed);
}

void describe(Syntax syntax, Apply& request) {
  syntax.name("FILE", "", "JSON with comments; - is standard input", request.file)->required();
  syntax.flag("--dry-run", "Only print what differs", request.dry_run);
  syntax.flag("--check", "The same, and exit with 3 if anything does", request.check);
  syntax.literal(request.client);
  syntax.footer(
      R"(The whole file is checked first. A queue, topic or schedule that it names gets the default
for each setting that it leaves out. The others are not touched, and nothing is deleted.

Example of a file:
  {
    "queues": {"mail": {"rate": "100/1s", "tenants": {"acme": {"concurrency": 50}}}},
    "topics": {"orders": {"retention": "30d", "subscriptions": ["mail"]}},
    "schedules": {"nightly": {"expr": "30 2 * * *", "queue": "reports"}}
  })");
}

void describe(Syntax syntax, Workers& workers) {
  syntax.name("WORKER", "", "Only this one, with its running jobs", workers.name);
}

void describe(Syntax syntax, Drain& drain) {
  syntax.name("WORKER", "", "Its name, as `muster workers` has it", drain.name)->required();
  syntax.flag("--wait", "Wait until it has gone", drain.wait);
  syntax.duration("--timeout", "With --wait: give up after this (never)", drain.timeout);
}

void complete(Drain& drain) {
  if (drain.timeout && !drain.wait) throw UsageError{"--timeout needs --wait"};
}

}  // namespace

void add_operating_commands(Subcommands& all) {
  Subcommands queue = all.group("queue", "Show or delete a queue, and limit its tenants");
  queue.add<QueueShow>("show", "Show a queue's jobs, workers, times and failures", describe_queue);
  queue.add<QueueLimit>("limit", "Give a tenant limits of its own, or take them away", describe);
  queue.add<QueueLimits>("limits", "List the tenants that have limits of their own",
                         describe_queue);
  queue.add<QueueDelete>("delete", "Delete a queue with its jobs, actors and settings", describe);
  all.add<Apply>("apply", "Make settings, subscriptions and schedules as a file says", describe);
  all.add<Workers>("workers", "List the workers", describe);
  all.add<Drain>("drain", "Have a worker finish its jobs and stop", describe, complete);
}

}  // namespace muster::cli
