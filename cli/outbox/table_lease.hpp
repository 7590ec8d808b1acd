#pragma once

// Only one relay at a time may add a table's rows: the one that has leased the table's own job,
// which the manual calls its baton. One FINISH of that job adds the rows' jobs as its follow-ups,
// and a new baton whose body names those rows. Whoever leases that one deletes them first.
//
// So a row is added once, whatever dies. Its job and the record that it was added are one change.
// That record is an unfinished job, so it never expires. And a relay that was frozen or cut off
// can add nothing, since its token is stale.

#include <optional>
#include <string>
#include <vector>

#include "client/client.hpp"

namespace muster::cli::outbox {

/// The lease on a table's baton. Its functions throw `Failure`, after which it is of no further
/// use.
class TableLease {
 public:
  /// Makes the baton, if its queue has none.
  TableLease(std::vector<runtime::Address> servers, std::string queue, runtime::Millis duration);
  TableLease(const TableLease&) = delete;
  /// Releases it, so that another relay need not wait for it to lapse.
  ~TableLease();

  /// Waits a moment for the lease. Once it has it, it gives the names of the rows last added.
  std::optional<std::string> take();
  [[nodiscard]] bool is_held() const { return token_.has_value(); }
  void renew_if_due();

  /// Adds `jobs`, records the `names` of their rows, and ends the lease. If the server refuses the
  /// jobs, it returns why, and the lease is still held.
  std::optional<std::string> finish(const std::string& names, std::vector<runtime::NewJob> jobs);

 private:
  template <class Spec>
  typename Spec::ReplyType call(const Spec& spec, typename Spec::RequestType request);
  [[nodiscard]] runtime::NewJob baton(const std::string& names = "") const;
  void make_baton();

  client::Client client_;
  std::string queue_;
  runtime::Millis duration_;
  std::optional<runtime::JobRef> token_;
  client::Clock::time_point renewed_;
};

}  // namespace muster::cli::outbox
