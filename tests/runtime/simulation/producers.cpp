#include "tests/runtime/simulation/producers.hpp"

namespace muster::simulation {
namespace {

void add_one(Office& office, Node& node) {
  Orders::Order& order =
      office.orders.place(office.menu.sometimes(Feature::tasks) ? Role::added_task : Role::added);
  const NewJob job = office.menu.job(order.body, node);
  order.may_merge = !job.options.scheduling->debounce.empty();
  office.caller.ask(node, Add{job}, {ErrorCode::no_space, ErrorCode::paused, ErrorCode::max_length},
                    [&office, &order, job](const Reply& reply) {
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
                      if (added.existed) office.world.saw(Sight::duplicate);
                    });
}

}  // namespace

void start_producer(Office& office, Node& node) {
  office.repeat(node, 9s, [&office, &node] {
    for (auto jobs = 1 + office.world.below(6); jobs > 0; --jobs) add_one(office, node);
  });
}

}  // namespace muster::simulation
