#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

#include "actors/broker.hpp"
#include "client/connection.hpp"

namespace muster::cli {

/// A broker on the other end of RESP, with the operations that a pool uses: a fenced `Fetch`,
/// `Heartbeat`, `Finish` without follow-ups, `Fail` and `Release`.
///
/// Each call in flight has a line to itself, a thread with a connection, so that no heartbeat waits
/// behind a blocked fetch or a large result. Calls that overlap are therefore in no set order.
///
/// A token makes its command safe to repeat, so the servers race for it (race.hpp); if none answers
/// it is UNKNOWN. A fetch goes to one server only. It is UNAVAILABLE if it found none and UNKNOWN
/// if its connection broke or fell silent, and the next call then starts with the next server.
class RemoteBroker final : public actors::Broker {
 public:
  explicit RemoteBroker(std::vector<Address> servers);
  /// Returns once every call has been answered.
  ~RemoteBroker() override;

  using Broker::submit;
  void submit(std::vector<actors::Call> calls) override;
  void stop_waiting(actors::CallId call) override;

 private:
  struct Line;

  Line& idle_line();
  void serve(Line& line, const std::stop_token& closing);
  runtime::Reply perform(Line& line, const runtime::Operation& operation);
  runtime::Reply fetch(Line& line, const runtime::Fetch& fetch);
  /// Sends one GETJOB and returns its reply, or an error in the broker's terms.
  runtime::Result<Answer> ask_for_jobs(Line& line, const Words& words, runtime::Millis blocks_for);
  Answer tell(Line& line, const Words& words);

  /// Drops the line's connection if it is suspect, and returns the servers in the order to try.
  std::vector<Address> prepare(Line& line);
  /// If the line had to turn to another server, all the others follow it.
  void note_answer(Line& line, const Address& first_choice);
  /// Drops the line's connection, and turns to the next server.
  void note_fault(Line& line);

  std::mutex mutex_;
  std::vector<Address> servers_;  ///< The one in use comes first.
  /// Counts faults. After one, every older connection is replaced before its next use: were they
  /// all silently dead, each would otherwise cost a timeout of its own.
  std::uint64_t faults_ = 0;

  std::vector<std::unique_ptr<Line>> lines_;
};

}  // namespace muster::cli
