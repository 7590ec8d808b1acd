#pragma once

// What the file of `muster apply` says.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runtime/model/cron/cron.hpp"
#include "runtime/model/queue.hpp"
#include "runtime/model/topic.hpp"

namespace muster::cli {

// Each `place` starts a message, as in "muster.jsonc, line 3: queue 'mail'".

struct DeclaredQueue {
  std::string place;
  std::string name;
  runtime::QueueSettings settings;
  std::vector<std::string> given;  ///< The names of those that are set.
  /// All that are to have limits of their own. Unset leaves them as they are.
  std::optional<std::map<std::string, runtime::TenantLimits>> tenants;
};

struct DeclaredTopic {
  std::string place;
  std::string name;
  runtime::TopicSettings settings;
  std::vector<runtime::Subscribe> subscriptions;
};

struct DeclaredSchedule {
  std::string place;
  runtime::Schedule schedule;
};

struct Declarations {
  std::vector<DeclaredQueue> queues;
  std::vector<DeclaredTopic> topics;
  std::vector<DeclaredSchedule> schedules;
};

/// Checks all that can be checked without a server. Throws a `UsageError` with the first fault of
/// each entry.
Declarations read_declarations(const std::string& path);

/// One message for them all, in lines. It counts those past the first few.
std::string list_faults(const std::vector<std::string>& faults);

}  // namespace muster::cli
