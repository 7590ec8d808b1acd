#pragma once

// The actors' part of `muster export`. States and messages are read at different moments, so they
// only fit together if no message is handled and no timer fires in between. That is checked by the
// queues' counters.

#include <map>
#include <set>
#include <string>

#include "cli/commands.hpp"
#include "client/client.hpp"

namespace muster::cli {

class ActorExport {
 public:
  ActorExport(client::Client& client, const protocol::JobSelection& selection)
      : client_(client), selection_(selection) {}

  /// Takes note of a wanted queue, if it has actors. This must come before anything is read of it.
  void note(const runtime::QueueInfo& queue);
  /// Prints the settings and the actors of those queues.
  void write_all();
  /// Takes note of a job that has been exported.
  void note(const runtime::JobInfo& job);
  /// Marks the queues whose lines do not fit together, and throws a `Failure` if there are any.
  void finish();

  [[nodiscard]] std::uint64_t written() const { return written_; }

 private:
  [[nodiscard]] bool has_whole_mailboxes() const;

  client::Client& client_;
  const protocol::JobSelection& selection_;
  std::map<std::string, runtime::QueueInfo> before_;
  std::set<std::string> torn_;
  std::uint64_t written_ = 0;
};

}  // namespace muster::cli
