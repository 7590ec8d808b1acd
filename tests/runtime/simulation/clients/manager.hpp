#pragma once

#include "tests/runtime/simulation/clients/tasks.hpp"

namespace muster::simulation {

/// The person at the dashboard. They set the queues up, meddle with queues, jobs and schedules, and
/// in the end clear away whatever would wait for ever.
class Manager {
 public:
  Manager(Office& office, Tasks& tasks);

  void start(Node& node);
  /// No job was deleted, cancelled or redriven but by a request that was not refused.
  void audit() const;

 private:
  /// An action, and the id of a job or the name of a queue.
  using Request = std::pair<Bulk::Action, std::string>;

  void prepare(Node& node);
  void meddle(Node& node);
  void act_on_some(Node& node);
  void act_on_queue(Node& node);
  void look(Node& node);
  void clear_away(Node& node);
  void request(Node& node, Operation operation, const std::vector<Request>& requests,
               Caller::Excuses excuses = {});
  /// One of the latest in the menu's queues, and if possible one that `is_wanted`.
  const Life* some_job(bool (*is_wanted)(const Life&));

  Office& office_;
  World& world_;
  Tasks& tasks_;
  std::vector<std::optional<Command>> preparations_;  // Those that are done are empty.
  std::multiset<Request> requests_;
};

}  // namespace muster::simulation
