#include "tests/runtime/simulation/clients/workers.hpp"

#include "tests/runtime/simulation/rules/ledger.hpp"

namespace muster::simulation {

void Workers::start(Node& node) {
  // A task is offered to its keeper only while that is fetching.
  const bool is_eager =
      office_.phase == Office::Phase::winding_down || office_.menu.sometimes(Feature::tasks, 2);
  const Micros lull = is_eager ? 50ms : 700ms;
  node.tenant().after(world_.between(0ms, lull), [this, &node] {
    if (office_.phase == Office::Phase::closed) return;
    if (office_.phase == Office::Phase::preparing) return start(node);
    const Fetch fetch = next_fetch(node);
    office_.caller.ask(node, fetch, {}, [this, &node, lease = fetch.lease](const Reply& reply) {
      start(node);
      if (failed(reply)) return;
      const std::vector<Grant>& grants = std::get<Leased>(reply).grants;
      require(grants.size() <= lease.count, "a fetch got more jobs than it asked for");
      Resources free = lease.offers->free;
      for (const Grant& grant : grants) {
        const Resources& needs = grant.scheduling->needs;
        require(fits(needs, free), "a fetch got jobs that need more than it offered");
        free = subtract(free, needs);
        if (!needs.empty()) world_.saw(Sight::needs_met);
        take({office_, node, grant});
      }
    });
  });
}

Fetch Workers::next_fetch(Node& node) {
  const Menu& menu = office_.menu;
  Fetch fetch{.lease = {.count = world_.pick<std::uint32_t>({1, 3, 3})},
              .wait = world_.pick<Millis>({0ms, 1s, 2s}),
              .match = world_.one_in(3)};
  std::vector<std::string>& queues = fetch.lease.queues;
  queues = menu.queues();
  if (menu.has(Feature::dead_letters)) queues.emplace_back(Menu::dead_letters);
  if (menu.has(Feature::topics)) queues.insert(queues.end(), {Menu::feed, Menu::tap});
  if (fetch.match) queues = {Menu::every_queue};
  if (menu.has(Feature::tasks) && !world_.one_in(6))
    fetch.lease.with_record = WithRecord{Journals::keeper_of(node)};
  if (!menu.has(Feature::needs)) return fetch;
  const std::uint64_t gpus = office_.working() ? world_.below(3) : 2;
  if (gpus > 0) fetch.lease.offers = Offers{{{"gpu", gpus}}, {{"gpu", 2}}};
  return fetch;
}

void Workers::take(const Holder& holder) {
  const Life& life = holder.life();
  // A task that resumes is delivered again by design.
  if (life.row.at_most_once() && holder.grant.steps == 0 && !life.redriven)
    require_of(life, delivered_.insert(life.row.id).second,
               "runs at most once, and was given twice");
  const Role role = role_of(holder.grant.body);
  if (life.queue == Menu::dead_letters || (role != Role::added_task && role != Role::child_task))
    return work(holder);
  const auto done = [this, holder] { work(holder); };
  Journals::keeps_one(holder.grant.body) ? journals_.run(holder, done) : tasks_.run(holder, done);
}

void Workers::work(const Holder& holder) {
  const bool stalls = office_.working() && world_.one_in(12);
  const Micros thought = world_.between(0ms, stalls ? 2 * Menu::lease : 200ms);
  holder.node.tenant().after(office_.working() ? thought : 0ms, [this, holder] {
    if (office_.phase == Office::Phase::closed) return;
    const JobRef token = holder.grant.token();
    const bool is_task = holder.life().row.extras->is_task;
    switch (office_.working() ? world_.below(is_task ? 9 : 14) : 0) {
      case 1:
        return holder.speak(Heartbeat{token}, true, [this, holder](const Reply&) { work(holder); });
      case 2: return holder.speak(Release{token, world_.pick<Millis>({0ms, 200ms})}, false);
      case 3:
      case 4:
        return holder.speak(Fail{.job = token, .error = "again", .crashed = world_.one_in(2)},
                            false);
      case 5: return holder.speak(Fail{.job = token, .error = "for good", .fatal = true}, false);
      case 6:
        if (!office_.menu.has(Feature::bulk)) return finish(holder);
        return holder.speak(Fail{.job = token, .error = "not yet", .park = true}, false);
      default: return finish(holder);
    }
  });
}

void Workers::finish(const Holder& holder) {
  Finish finish{holder.grant.token(), signature(holder.grant.fence)};
  const auto order = [&](Role role) -> Orders::Order& {
    Orders::Order& placed = office_.orders.place(role);
    placed.finish = finish.job;
    return placed;
  };
  const Role role = role_of(holder.grant.body);
  if (role == Role::added || role == Role::added_task) {
    while (world_.one_in(4)) {
      Orders::Order& next = order(Role::follow_up);
      finish.follow_ups.push_back(office_.menu.job(next.body, holder.node));
      next.may_merge = !finish.follow_ups.back().options.scheduling->claim().empty();
    }
    if (office_.menu.sometimes(Feature::topics, 4))
      finish.records.push_back({Menu::topic, order(Role::record).body, "emitted"});
  }
  holder.speak(finish, true, [holder](const Reply&) {
    const Life& life = holder.life();
    require_of(life, life.vanished() || life.row.result.bytes == signature(holder.grant.fence),
               "has lost its accepted result");
  });
}

}  // namespace muster::simulation
