#pragma once

// The actors' part of `muster import`. A queue gives out no message until all of the file is in.
// One that ran sooner could find an empty state, and its own would then be taken for the newer.

#include <map>
#include <string>

#include "cli/actors/exported_actor.hpp"
#include "cli/commands.hpp"
#include "cli/jobs/job_file.hpp"
#include "cli/jobs/line_set.hpp"
#include "client/client.hpp"

namespace muster::cli {

class ActorImport {
 public:
  explicit ActorImport(const Import& request)
      : request_(request), client_(request.client.servers) {}

  /// Takes note of a line, while the file is checked. Throws a `UsageError`.
  void note(const std::string& kind, LineMembers& members);
  [[nodiscard]] bool empty() const { return queues_.empty(); }

  /// Configures and pauses the queues.
  void prepare();
  /// Sends the actors among the file's lines, which all have a "kind".
  void send_all(JobFile& file);
  /// Ends the pauses that `prepare` began.
  void resume();

  /// For a failure's message.
  [[nodiscard]] std::string pauses() const;
  [[nodiscard]] std::size_t imported() const { return imported_; }
  /// The lines of the actors that already had a state or a timer.
  [[nodiscard]] const LineSet& present() const { return present_; }

 private:
  struct Queue {
    protocol::SettingChanges<runtime::QueueSettings> settings;
    bool has_actors = false;
    std::optional<runtime::Pause> pause_before;  ///< Set once it is paused.
  };

  [[nodiscard]] const std::string& target_of(const std::string& queue) const {
    return request_.to ? *request_.to : queue;
  }
  void configure(const std::string& queue, const Queue& exported);
  bool send_batch(JobFile& file);

  const Import& request_;
  client::Client client_;
  std::map<std::string, Queue> queues_;  ///< By their names in the file.
  std::size_t imported_ = 0;
  LineSet present_;
};

}  // namespace muster::cli
