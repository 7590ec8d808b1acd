#pragma once

// A table's baton is a job, and only the relay that leases it may add that table's rows. It adds
// them as the follow-ups of the baton's FINISH, together with the next baton, whose body names
// those rows. Whoever takes that one deletes them before it reads any others.
//
// So the jobs and the note that they were made are one change. The note is an unfinished job, which
// no time runs out on. And a relay that was frozen or cut off can add nothing: its token is stale.

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "client/connection.hpp"

namespace muster::cli::outbox {

/// Its functions throw `Failure`, after which it is of no further use.
class Baton {
 public:
  /// Makes the baton, if its queue has none.
  Baton(const std::vector<Address>& servers, std::string queue, runtime::Millis lease);
  Baton(const Baton&) = delete;
  /// Hands it back, so that another relay need not wait for the lease.
  ~Baton();

  /// Waits a moment for it, and gives the names of the rows that were last added.
  std::optional<std::string> take();
  [[nodiscard]] bool is_held() const { return !token_.empty(); }
  /// Renews the lease, if that is due.
  void keep();

  /// Adds `jobs`, which are follow-ups as FINISH takes them, and passes the baton on with `names`.
  /// If the server refuses the jobs, it returns why, and the baton is still held.
  std::optional<std::string> pass(const std::string& names, const Words& jobs);

 private:
  Answer ask(const Words& words);
  /// As `ask`, and a refusal is thrown.
  Answer demand(const Words& words);
  void make();

  Connection connection_;
  std::string queue_;
  runtime::Millis lease_;
  std::string token_;
  std::chrono::steady_clock::time_point renewed_;
};

}  // namespace muster::cli::outbox
