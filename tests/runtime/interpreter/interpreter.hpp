#pragma once

// Runs the steps of a scenario: see scenarios/README.md.

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tests/runtime/rig.hpp"

namespace muster::runtime::test {

/// A verb, its words, and its `name=value` options.
class Step {
 public:
  explicit Step(const std::string& line);

  std::string verb;
  std::vector<std::string> words;
  std::map<std::string, std::string> options;  ///< Each is removed as it is read.

  std::optional<std::string> text(const std::string& name);
  std::optional<Millis> duration(const std::string& name);
  std::optional<std::uint32_t> number(const std::string& name);
  bool flag(const std::string& name) { return text(name) == "yes"; }
};

/// Items as a scenario expects them: "none", or separated by spaces, or if many only counted.
std::string join(const std::vector<std::string>& words);
std::vector<std::string> split_at(char separator, std::string_view text);
/// It may be negative.
Millis to_duration(const std::string& text);
/// A padded value is shown as its size.
std::string value_word(const std::string& value);

class Interpreter {
 public:
  /// Goes on with another node, and remembers the names of the jobs.
  void move_to(std::unique_ptr<Storage> storage, const Identity& identity) {
    rig_.emplace(std::move(storage), identity);
  }

  /// Returns what a user would see. Throws `std::exception` for a step that it cannot read.
  std::string run(const std::string& line);
  /// All the pages of a scan. It learns the names of the jobs.
  std::vector<JobInfo> scan(ScanJobs scan);
  Rig& rig() { return *rig_; }

 private:
  std::string perform(Step& step);
  std::optional<std::string> control(Step& step);
  std::optional<std::string> inspect(Step& step);
  std::optional<std::string> repeat(Step& step);
  std::string send_batch(Step& step);
  Operation operation(Step& step);
  Command command(Step& step);
  std::optional<Operation> task_operation(Step& step);
  static std::optional<std::string> task_word(const Reply& reply);
  std::optional<Operation> journal_operation(Step& step);
  Exchange exchange(Step& step);
  MapItems map_items(Step& step);
  static std::optional<std::string> journal_word(const Reply& reply);
  /// What the latest grant of a job has brought.
  [[nodiscard]] std::string resumption_word(const std::string& name) const;
  std::optional<Operation> topic_operation(Step& step);
  std::optional<std::string> topic_word(const Reply& reply);
  std::optional<Operation> message_operation(Step& step);
  std::optional<std::string> inspect_messages(Step& step);
  /// Unset if the step has none of its options.
  static std::optional<ActorChange> actor_change(Step& step);
  static std::optional<Operation> actor_operation(Step& step);
  static std::optional<std::string> actor_word(const Reply& reply);
  std::optional<std::string> inspect_actors(Step& step);
  /// The state that the latest grant of a job has brought.
  [[nodiscard]] std::string state_word(const std::string& name) const;
  std::optional<Operation> operator_operation(Step& step);
  static std::optional<std::string> operator_word(const Reply& reply);
  JobOptions job_options(Step& step);
  Finish finish(Step& step);
  JobRef job(const std::string& name) const;
  /// Replaces the ids in a text with the names of their jobs.
  [[nodiscard]] std::string with_names(std::string text) const;
  std::string word(const Reply& reply);
  std::string names(const std::vector<JobInfo>& jobs);

  std::optional<Rig> rig_{std::in_place, ShardId{4}};
  std::map<std::string, JobId> ids_;                  // By body.
  std::map<std::string, std::vector<Grant>> grants_;  // By body, oldest first.
  std::map<std::string, Rig::Pending> pending_;
  Progress last_poll_;
  std::uint64_t last_exchange_ = 0;
  LogIndex entries_ = rig_->entries();
};

}  // namespace muster::runtime::test
