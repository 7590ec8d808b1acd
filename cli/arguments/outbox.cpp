// The subcommand that relays a table of PostgreSQL's.

#include "cli/arguments/subcommands.hpp"

namespace muster::cli {
namespace {

void describe(Syntax syntax, Outbox& outbox) {
  syntax.text("--postgres", "URL", "The database, as libpq takes it (MUSTER_POSTGRES)", outbox.url)
      ->envname("MUSTER_POSTGRES");
  syntax.flag("--schema", "Print the SQL that makes the table, and exit", outbox.schema);
  syntax.text("--table", "[SCHEMA.]NAME", "The table (muster_outbox)", outbox.table);
  syntax.name("--baton", "QUEUE", "The queue by which relays take turns (named for the table)",
              outbox.baton);
  syntax.duration("--lease", "How long a relay that has died holds up the next (10s)", outbox.lease,
                  1s);
  syntax.duration("--poll", "The longest pause between looks at an empty table (100ms)",
                  outbox.poll, 5ms);
  syntax.duration("--remember", "How long a row that a restore brings back adds nothing (1d)",
                  outbox.remember);
  syntax.log_level(outbox.log_level);
  syntax.client(outbox.client, "Log one JSON object a line");
  // Else the refusal of a URL without its flag would quote the password.
  syntax
      .option("OPERAND", "", "",
              [](Text) { throw UsageError{"outbox takes no operand; see --postgres"}; })
      ->group("");
  syntax.footer(
      "Each row that is committed becomes exactly one job, and is then deleted. A row that cannot\n"
      "stays, with the reason in its column `error`. Any number of relays may run.");
}

void complete(Outbox& outbox) {
  if (!outbox.schema && outbox.url.empty())
    throw UsageError{"outbox needs --postgres URL, or --schema"};
}

}  // namespace

void add_outbox_command(Subcommands& all) {
  all.add<Outbox>("outbox", "Make a job of each row that is committed to a PostgreSQL table",
                  describe, complete);
}

}  // namespace muster::cli
