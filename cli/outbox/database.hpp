#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/failure.hpp"
#include "runtime/model/time.hpp"

struct pg_conn;

namespace muster::cli::outbox {

/// Throws a `UsageError`, which quotes none of it, unless libpq reads `url` as it was meant.
void check_url(const std::string& url);

/// The database holds a character that UTF-8 lacks. The connection is still of use.
class Untranslatable : public Failure {
 public:
  using Failure::Failure;
};

/// A connection to PostgreSQL on which no wait is endless. Its functions throw `Failure`, after
/// which it is of no further use.
///
/// A pooler may give its session to an application between any two transactions. So nothing may
/// outlast one: no setting, LISTEN, advisory lock or named statement.
class Database {
 public:
  /// Each value is in PostgreSQL's binary form, which of text and of bytea is their bytes.
  using Rows = std::vector<std::vector<std::optional<std::string>>>;

  /// How long the server may be silent.
  static constexpr runtime::Millis patience = std::chrono::seconds{60};

  /// `meanwhile` runs several times a second while a statement is waited for, and may throw.
  Database(const std::string& url, std::function<void()> meanwhile);

  /// Runs one statement, in a transaction of its own. It waits for a lock as long as that takes.
  Rows run(const std::string& statement, const std::vector<std::string>& parameters = {});

 private:
  struct Finish {
    void operator()(pg_conn* connection) const;
  };

  struct Results {
    std::vector<Rows> rows;  ///< For each statement.
    std::string error_code;  ///< Its SQLSTATE, if one has failed.
    std::string error;
  };

  void send(const std::string& statement, const std::vector<std::string>& parameters = {});
  /// Has the server run what was sent.
  Results exchange();
  void await_socket(short events);
  void take_input();
  [[noreturn]] void fail(const char* message = nullptr) const;

  std::unique_ptr<pg_conn, Finish> connection_;
  std::function<void()> meanwhile_;
};

}  // namespace muster::cli::outbox
