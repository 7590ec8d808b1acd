#include "tests/runtime/simulation/clients/producers.hpp"

namespace muster::simulation {
namespace {

/// With a name for ONCE, it may be sent again whatever became of it.
void add_once(Office& office, Node& node, Orders::Order& order, const Add& add) {
  office.caller.ask(
      node, add,
      {ErrorCode::no_space, ErrorCode::paused, ErrorCode::max_length, ErrorCode::conflict},
      [&office, &node, &order, add](const Reply& reply) {
        if (is(reply, ErrorCode::conflict)) office.world.saw(Sight::added_before);
        if (!failed(reply) || is(reply, ErrorCode::conflict)) order.accepted = true;
        if (office.working() && office.world.one_in(2)) add_once(office, node, order, add);
      });
}

void find_again(Office& office, Node& node, const Life& life) {
  office.caller.ask(node, Query{FindJob{life.queue, *life.names().name}}, {},
                    [&office, &life](const Reply& reply) {
                      if (failed(reply) || life.removed) return;
                      const auto* found = std::get_if<Added>(&reply);
                      require_of(life, found != nullptr && found->id == life.row.id,
                                 "is not found by its NAME");
                      office.world.saw(Sight::job_found);
                    });
}

void add_one(Office& office, Node& node) {
  Orders::Order& order =
      office.orders.place(office.menu.sometimes(Feature::tasks) ? Role::added_task : Role::added);
  const NewJob job = office.menu.job(order.body, node);
  if (job.options.scheduling->claim().empty() && office.menu.sometimes(Feature::duplicates))
    return add_once(office, node, order, {.job = job, .once = order.name()});
  order.may_merge = !job.options.scheduling->debounce.empty();
  office.caller.ask(node, Add{job}, {ErrorCode::no_space, ErrorCode::paused, ErrorCode::max_length},
                    [&office, &node, &order, job](const Reply& reply) {
                      if (is(reply, ErrorCode::paused)) office.world.saw(Sight::paused);
                      if (refused(reply)) order.accepted = false;
                      if (failed(reply)) return;
                      const auto& added = std::get<Added>(reply);
                      const Life& life = office.chronicle.at(added.id);
                      const std::string& claim = job.options.scheduling->claim();
                      require_of(life,
                                 life.queue == job.queue && life.names().claim() == claim &&
                                     (!claim.empty() || (!added.existed && life.body == job.body)),
                                 "is not the job that its add asked for");
                      order.accepted = !added.existed || order.may_merge;
                      if (job.options.scheduling->name) find_again(office, node, life);
                      if (added.existed) office.world.saw(Sight::duplicate);
                    });
}

void add_bulky(Office& office, Node& node) {
  Orders::Order& order = office.orders.place(Role::added);
  order.body.resize(office.plan.replica.budget_bytes / 2, ' ');
  office.caller.ask(node, Add{{Menu::bulky, order.body}}, {ErrorCode::no_space},
                    [&order](const Reply& reply) {
                      if (refused(reply)) order.accepted = false;
                      if (!failed(reply)) order.accepted = true;
                    });
}

void kill_bulky(Office& office, Node& node) {
  node.tenant().after(office.world.between(2s, 6s), [&office, &node] {
    if (office.phase == Office::Phase::closed) return;
    const Fetch fetch{{.queues = {Menu::bulky}, .count = 100}, 0ms};
    office.caller.ask(node, fetch, {}, [&office, &node](const Reply& reply) {
      if (failed(reply) || office.world.one_in(2)) return;  // They lapse.
      Bulk nack{Bulk::Action::nack};
      for (const Grant& grant : std::get<Leased>(reply).grants) nack.jobs.push_back(grant.token());
      office.caller.ask(node, nack, {ErrorCode::stale});
    });
    kill_bulky(office, node);
  });
}

}  // namespace

void start_producer(Office& office, Node& node) {
  office.repeat(node, 9s, [&office, &node] {
    for (auto jobs = 1 + office.world.below(6); jobs > 0; --jobs) add_one(office, node);
  });
}

void start_avalanches(Office& office, Node& node) {
  if (!office.menu.has(Feature::dead_letters) ||
      office.plan.replica.budget_bytes == limits::budget_bytes)
    return;
  office.repeat(node, 25s, [&office, &node] {
    for (int jobs = 0; jobs < 12; ++jobs) add_bulky(office, node);
  });
  kill_bulky(office, node);
}

}  // namespace muster::simulation
