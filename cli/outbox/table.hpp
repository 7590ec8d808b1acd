#pragma once

// The outbox's table, with all the SQL that reads or changes it.

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "cli/outbox/database.hpp"

namespace muster::cli::outbox {

/// `[SCHEMA.]NAME` as SQL. Throws a `UsageError` if PostgreSQL would not keep it as it is.
std::string quote_table(const std::string& name);
/// The statements that make that table.
std::string schema_of(const std::string& name);

struct Row {
  /// `ID:UID`. An id alone may come again in a new or a restored table.
  std::string name;
  bool too_big = false;  ///< The rest was not read.
  std::string queue;
  std::string body;
  std::string options;  ///< JSON.
};

class Table {
 public:
  /// `quoted` is from `quote_table`.
  Table(Database& database, std::string quoted);

  /// `SYSTEM.DATABASE.SCHEMA.NAME`, which is the same however it was reached, also after a
  /// failover.
  [[nodiscard]] const std::string& identity() const { return identity_; }

  /// The statement that drops the trigger of earlier releases, if the table has it. Only its owner
  /// may run that.
  std::optional<std::string> pending_upgrade();

  /// The first rows that are not set aside, as many as fit in a batch. It always reads from the
  /// table's start, so it misses no row whose transaction commits late.
  std::vector<Row> read(std::size_t most);
  /// Those of the first rows that make `read` throw `Untranslatable`, with nothing but their names.
  std::vector<Row> find_untranslatable(std::size_t most);
  /// Takes rows' names, with commas between them. Those that are gone are skipped.
  void remove(const std::string& names);
  void set_aside(const std::string& name, const std::string& reason);

 private:
  Database& database_;
  std::string quoted_;
  std::string identity_;
};

}  // namespace muster::cli::outbox
