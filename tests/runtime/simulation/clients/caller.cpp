#include "tests/runtime/simulation/clients/caller.hpp"

#include "tests/runtime/simulation/describe.hpp"

namespace muster::simulation {
namespace {

/// With no accident, no wait for a timeout is needed: not for a handover, nor for a new member.
constexpr Millis calm_patience{500};

/// How many answers of a shard the router may need, one after another.
int round_trips(const Command& command) {
  // To widen a queue is to read it first, and its other parts hear after its home.
  if (std::holds_alternative<Configure>(command)) return 4;
  if (std::holds_alternative<SetPause>(command)) return 2;
  // It may wait for the topic's earlier commands, and then for the topic's home.
  if (std::holds_alternative<TopicCommand>(command)) return 4;
  // The width of the child's queue, the spawn, and the child's arrival.
  if (const auto* step = std::get_if<Step>(&command)) {
    if (std::holds_alternative<MapItems>(step->action)) return 2;
    return std::holds_alternative<Spawn>(step->action) ? 3 : 1;
  }
  // The queue is declared first, or turns out to be wider.
  if (std::holds_alternative<HostActors>(command) || std::holds_alternative<ChangeActor>(command))
    return 2;
  // One that went to the wrong part waits for those that were sent meanwhile, and is sent again.
  if (const auto* add = std::get_if<Add>(&command)) return add->affinity().empty() ? 1 : 3;
  return 1;
}

}  // namespace

void Caller::ask(Node& node, Operation operation, Excuses excuses, Then then) {
  const std::uint64_t number = ++asked_;
  unanswered_[number] = {&node, node.tenant().life()};
  // A pause that is under way has been counted already, and the client only runs after it.
  const Micros asked = world_.now();
  const Micros allowed = time_allowed(operation) - node.stalled();
  if (world_.tracing())
    world_.trace("n{} is asked #{}: {}", node.id(), number, describe(operation));
  node.submit(std::move(operation), [this, &node, number, asked, allowed,
                                     excuses = std::move(excuses),
                                     then = std::move(then)](Reply&& reply) {
    const auto* error = std::get_if<Error>(&reply);
    world_.trace("n{} answers #{} {}", node.id(), number, error != nullptr ? error->message : "");
    world_.mix(reply.index());
    require(unanswered_.erase(number) == 1, "operation #{} was answered twice", number);
    // Patience starts anew while large messages make their way.
    const Micros due = std::max(asked, network_.busy_at()) + allowed;
    require(world_.now() - node.stalled() <= due, "operation #{} was answered {} ms late", number,
            (world_.now() - node.stalled() - due) / 1ms);
    if (error != nullptr) {
      require(timed_out(reply) || std::ranges::count(excuses, error->code) > 0,
              "operation #{} was refused: {}", number, error->message);
    }
    if (is(reply, ErrorCode::unavailable)) world_.saw(Sight::unavailable);
    if (is(reply, ErrorCode::unknown)) world_.saw(Sight::unknown);
    if (is(reply, ErrorCode::no_space)) world_.saw(Sight::no_space);
    if (then) then(reply);
  });
}

bool Caller::waiting() const {
  return std::ranges::any_of(unanswered_, [](const auto& call) {
    return call.second.first->tenant().life() == call.second.second;
  });
}

Micros Caller::time_allowed(const Operation& operation) const {
  // The margin covers the actors' turns, and a kill of the router just before the question.
  const Micros answer = plan_.calm ? calm_patience : answer_timeout + 60ms;
  if (const auto* command = std::get_if<Command>(&operation)) return round_trips(*command) * answer;
  // A fetch counts, leases, and counts again if the jobs have gone meanwhile.
  if (const auto* fetch = std::get_if<Fetch>(&operation)) return *fetch->wait + 3 * answer;
  if (const auto* await = std::get_if<AwaitJob>(&operation)) return *await->wait + answer;
  if (const auto* follow = std::get_if<FollowStream>(&operation)) return *follow->wait + answer;
  // A poll waits its turn, checks its member, joins, reads, and records what it has missed.
  if (const auto* fetch = std::get_if<TopicFetch>(&operation))
    return std::visit([](const auto& each) { return *each.wait; }, *fetch) + 5 * answer;
  // The home of a wide queue, or of a topic, is asked before its other parts.
  // A backup asks every shard whether it is led, to pause, and to confirm.
  if (const auto* query = std::get_if<Query>(&operation))
    return (std::holds_alternative<ShowJob>(*query) ? 1 : 3) * answer;
  // A bulk action counts its jobs, and then scans and acts on each part.
  return (2 + 3 * plan_.replica.shards) * answer;
}

}  // namespace muster::simulation
