#pragma once

// What it takes to make a cluster as a file says.

#include <string>
#include <vector>

#include "cli/apply/declarations.hpp"
#include "cli/apply/pipelines.hpp"
#include "protocol/operations/queues.hpp"
#include "protocol/operations/topics.hpp"

namespace muster::cli {

/// An empty value is none.
struct Difference {
  std::string setting;
  std::string from;
  std::string to;
};

struct Change {
  std::string place;  ///< In the file.
  std::string kind;   ///< "queue", "tenant", "topic", "subscription" or "schedule".
  std::string name;
  std::string of;  ///< A tenant's queue, or a subscription's topic.
  std::vector<Difference> differences;
};

template <class Request>
struct Planned : Change {
  Request request;
};

/// In the order of making. A queue with limited tenants cannot be wide, and one that becomes an
/// actors' queue without them is spread, so they come first. What adds jobs comes last.
struct ApplyPlan {
  std::vector<Planned<runtime::LimitTenant>> tenants;
  std::vector<Planned<protocol::ConfigureQueue>> queues;
  std::vector<Planned<protocol::ChangeTopic>> topics;
  std::vector<Planned<runtime::Subscribe>> subscriptions;
  std::vector<Planned<runtime::SetSchedule>> schedules;
  std::vector<std::string> remarks;  ///< On what is left as it is, and might surprise.
};

/// It only reads. Throws a `Failure` that lists what the cluster would refuse.
ApplyPlan plan_changes(Pipelines& pipelines, const Declarations& file);

}  // namespace muster::cli
