#include "tests/runtime/simulation/clients/mailroom.hpp"

namespace muster::simulation {

void Mailroom::start(Node& node) {
  if (!office_.menu.has(Feature::messages)) return;
  office_.repeat(node, 5s, [this, &node] {
    for (auto count = 1 + world_.below(3); count > 0; --count) {
      Orders::Order& order = office_.orders.place(Role::message);
      const Message message{.group = world_.pick<std::string>({"ada", "bob"}),
                            .dedup = order.name()};
      send(node, order, Add{{Menu::messages, order.body, {.message = message}}});
    }
  });
  receive(node);
}

void Mailroom::audit() const {
  for (const Life& life : office_.chronicle.lives()) {
    if (life.queue != Menu::messages) continue;
    // In a standard queue an earlier receipt will do.
    const auto first = deletions_.lower_bound({life.row.id, Fence{}});
    const bool deleted = office_.menu.is_fifo()
                             ? deletions_.contains({life.row.id, life.row.lease.fence})
                             : first != deletions_.end() && first->first == life.row.id;
    require_of(life, life.row.status == Status::succeeded && deleted,
               "has ended without a deletion by its last receiver");
  }
}

/// In a FIFO queue a message has a name, and may be sent again.
void Mailroom::send(Node& node, Orders::Order& order, const Add& add) {
  office_.caller.ask(
      node, add, {ErrorCode::no_space}, [this, &node, &order, add](const Reply& reply) {
        if (!failed(reply)) order.accepted = true;
        if (office_.menu.is_fifo() && office_.working() && (timed_out(reply) || world_.one_in(4))) {
          send(node, order, add);
        }
      });
}

void Mailroom::receive(Node& node) {
  node.tenant().after(world_.between(0ms, office_.working() ? 1s : 50ms), [this, &node] {
    if (office_.phase == Office::Phase::closed) return;
    if (office_.phase == Office::Phase::preparing) return receive(node);
    const std::string name = world_.one_in(2) ? std::to_string(++receives_) : "";
    const Fetch fetch{
        {.queues = {Menu::messages}, .count = 3, .duration = Menu::lease, .receive = Receive{name}},
        1s};
    office_.caller.ask(node, fetch, {}, [this, &node, name](const Reply& reply) {
      receive(node);
      const auto* leased = std::get_if<Leased>(&reply);
      if (!name.empty())
        return repeat_receive(node, name,
                              leased != nullptr ? std::optional{*leased} : std::nullopt);
      if (leased == nullptr) return;
      for (const Grant& grant : leased->grants) handle(node, grant.token());
    });
  });
}

/// As if the reply to `first` had been lost.
void Mailroom::repeat_receive(Node& node, const std::string& name,
                              const std::optional<Leased>& first) {
  if (first && first->grants.empty()) return;
  const Command repeat = MessageCommand{Menu::messages, RepeatReceive{name, Menu::lease}};
  office_.caller.ask(node, repeat, {}, [this, &node, first](const Reply& reply) {
    if (failed(reply)) return;
    for (const Grant& grant : std::get<Leased>(reply).grants) {
      require(!first || std::ranges::count(first->grants, grant.fence, &Grant::fence) == 1,
              "a repeated receive gave a message that the first had not");
      world_.saw(Sight::receive_repeated);
      handle(node, grant.token());
    }
  });
}

void Mailroom::handle(Node& node, const JobRef& receipt) {
  const Micros longest = !office_.working() ? 0ms : world_.one_in(6) ? 2 * Menu::lease : 200ms;
  node.tenant().after(world_.between(0ms, longest), [this, &node, receipt] {
    if (office_.phase != Office::Phase::closed) answer(node, receipt);
  });
}

void Mailroom::answer(Node& node, const JobRef& receipt) {
  const bool deletes = !office_.working() || !world_.one_in(3);
  const Fence fence = receipt.fence.value_or(Fence{});
  MessageCommand command{Menu::messages, DeleteMessage{receipt}};
  if (deletes) {
    deletions_.emplace(receipt.id, fence);
  } else {
    command.action = SetVisibility{receipt, world_.pick<Millis>({0ms, 300ms, 2s})};
  }
  // Below level 3, a standard queue ignores an earlier receipt.
  const bool may_be_ignored =
      !office_.menu.is_fifo() && !office_.chronicle.at(receipt.id).row.options.message->receipt;
  office_.caller.ask(node, Command{command}, {ErrorCode::stale, ErrorCode::no_job},
                     [this, receipt, fence, deletes, may_be_ignored](const Reply& reply) {
                       if (timed_out(reply)) return;
                       const Life& life = office_.chronicle.at(receipt.id);
                       const bool latest = life.row.lease.fence == fence;
                       if (failed(reply)) {
                         require_of(life, !life.running() || !latest,
                                    "was refused to its receiver");
                       } else if (deletes) {
                         require_of(life, !life.open() || (!latest && may_be_ignored),
                                    "is still there after its deletion");
                         world_.saw(Sight::message_deleted);
                       }
                     });
}

}  // namespace muster::simulation
