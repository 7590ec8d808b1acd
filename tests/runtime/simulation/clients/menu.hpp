#pragma once

#include <bitset>

#include "runtime/model/command.hpp"
#include "tests/runtime/simulation/node.hpp"

namespace muster::simulation {

enum class Feature : std::uint8_t {
  priorities,
  keys,
  tenants,
  limits,
  duplicates,
  needs,
  delays,
  ttl,
  retention,
  pause,
  bulk,
  dead_letters,
  tasks,
  cron,
  topics,
  events,
  messages,
  actors,
  backups,
};

/// The first letter of a body says how its job comes about, and whether it is a task.
enum class Role : char {
  added = 'a',
  added_task = 't',
  follow_up = 'f',
  child = 'c',
  child_task = 's',
  undo = 'u',
  record = 'r',
  message = 'm',
  payment = 'p',
};

inline Role role_of(const std::string& body) { return static_cast<Role>(body[0]); }

/// The features that a seed uses, and the queues, settings and jobs that come of that choice. A few
/// at a time meet more often than all of them would, so most seeds leave half out.
class Menu {
 public:
  static constexpr auto prefix = "f-";  ///< Of all its queues.
  static constexpr auto every_queue = "f-*";
  static constexpr auto dead_letters = "f-dead";
  /// Subscribed to `topic`: one from its first record on, the other on and off.
  static constexpr auto feed = "f-feed";
  static constexpr auto tap = "f-tap";
  /// Declared, and so for receivers of messages: `every_queue` leaves it out.
  static constexpr auto messages = "messages";
  /// Its jobs die together, so `every_queue` leaves it out too.
  static constexpr auto bulky = "bulky";
  /// The start of the names of the actors' queues, which it leaves out as well.
  static constexpr auto wallets = "wallets";
  static constexpr auto topic = "orders";
  static constexpr auto events_topic = "events";
  static constexpr Millis lease{1500};

  Menu(World& world, const Plan& plan);

  [[nodiscard]] bool has(Feature feature) const { return features_[static_cast<int>(feature)]; }
  bool sometimes(Feature feature, std::uint64_t one_in = 3) {
    return has(feature) && world_.one_in(one_in);
  }

  /// Those that clients add to. The first is never wide.
  [[nodiscard]] const std::vector<std::string>& queues() const { return queues_; }
  [[nodiscard]] PartitionId partitions() const { return partitions_; }
  [[nodiscard]] bool is_fifo() const { return has(Feature::keys); }
  /// What must be done, in any order, before the first job or record.
  std::vector<Command> preparations();

  NewJob job(std::string body, const Node& node);
  Schedule schedule(int number, const Node& node);
  static std::string schedule_name(int number) { return "tick" + std::to_string(number); }

 private:
  QueueSettings settings(const std::string& queue);
  void name_duplicate(const std::string& queue, Scheduling& scheduling, const Node& node);

  World& world_;
  const Plan& plan_;
  std::bitset<static_cast<int>(Feature::backups) + 1> features_;
  std::vector<std::string> queues_;
  PartitionId partitions_;
};

}  // namespace muster::simulation
