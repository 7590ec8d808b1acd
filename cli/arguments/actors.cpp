// The subcommands for durable actors.

#include "cli/arguments/new_job.hpp"
#include "cli/arguments/subcommands.hpp"

namespace muster::cli {
namespace {

void describe_actor(Syntax& syntax, std::string& queue, std::string& key) {
  syntax.text("QUEUE", "", "The actors' queue", queue)->required();
  syntax.name("KEY", "", "The actor's key", key)->required();
}

void describe_message_to_add(Syntax& syntax, Add& add) {
  runtime::Scheduling& scheduling = add.options.scheduling.edit();
  scheduling.to_actor = true;
  describe_actor(syntax, add.queue, scheduling.key);
  syntax.text("BODY", "", "The message; - reads it from standard input", add.body)->required();
  describe_message(syntax, add.options);
  syntax.literal(add.client);
}

void describe_tell(Syntax syntax, Add& add) {
  describe_message_to_add(syntax, add);
  syntax.footer(
      "In an actors' queue the defaults are 5 attempts, and a backoff from 100ms.\n\n"
      "Example:\n  muster actor tell wallets ada '{\"Deposit\": {\"cents\": 5}}'");
}

void describe_ask(Syntax syntax, Add& add) {
  add.wait = true;
  describe_message_to_add(syntax, add);
  syntax.duration("--timeout", "Stop waiting after this, and leave the message in the mailbox",
                  add.timeout, runtime::Millis{1});
  syntax.client(add.client, "Print the finished message as JSON, with the reply as its result");
  syntax.footer(
      "It waits until the message has finished. If it did not succeed, it\n"
      "prints the error and exits with 1.\n\n"
      "Example:\n  muster actor ask wallets ada '{\"Deposit\": {\"cents\": 5}}' --timeout 30s");
}

void describe(Syntax syntax, ActorShow& show) {
  describe_actor(syntax, show.queue, show.key);
  syntax.flag("--state", "Print only its state, whole", show.only_state);
  syntax.literal(show.client);
  syntax.client(show.client, "Print JSON, with the whole state and all timers");
}

void describe(Syntax syntax, ActorList& list) {
  syntax.text("QUEUE", "", "The actors' queue", list.queue)->required();
  syntax.text("--prefix", "TEXT", "Only those whose key starts with this", list.prefix);
  syntax.text("--after", "KEY", "Only those after this key", list.after);
  syntax.number("--limit", "The most actors to list (100)", list.limit);
  syntax.literal(list.client);
}

void describe(Syntax syntax, ActorSet& set) {
  describe_actor(syntax, set.queue, set.key);
  syntax.text("STATE", "", "Its new state; - reads it from standard input", set.state)->required();
  syntax.literal(set.client);
  syntax.footer("A message that is running starts again, on the new state.");
}

void describe(Syntax syntax, ActorDelete& removal) {
  describe_actor(syntax, removal.queue, removal.key);
  syntax.literal(removal.client);
  syntax.footer("Its messages stay. `muster cancel --queue QUEUE --key KEY` cancels those.");
}

}  // namespace

void add_actor_commands(Subcommands& all) {
  Subcommands actor = all.group("actor", "Send messages to durable actors, and look at them");
  actor.add<Add>("tell", "Send a message, and print its id", describe_tell);
  actor.add<Add>("ask", "Send a message, and print the reply", describe_ask);
  actor.add<ActorShow>("show", "Show an actor's state, mailbox, timers and worker", describe);
  actor.add<ActorList>("list", "List a queue's actors", describe);
  actor.add<ActorSet>("set", "Replace an actor's state", describe);
  actor.add<ActorDelete>("delete", "Delete an actor's state and timers", describe);
}

}  // namespace muster::cli
