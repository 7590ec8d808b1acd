#include "cli/outbox/table.hpp"

#include <spdlog/fmt/fmt.h>

#include "cli/failure.hpp"
#include "runtime/model/limits.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli::outbox {
namespace {

constexpr std::size_t identifier_bytes = 63;
/// A batch ends with the row that passes this.
constexpr std::size_t batch_bytes = 4 << 20;
constexpr std::size_t row_bytes = runtime::limits::body_bytes + (64 << 10);

constexpr std::string_view schema_text = R"(CREATE TABLE {0} (
  id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  uid        uuid NOT NULL DEFAULT gen_random_uuid(),
  queue      text NOT NULL,
  body       text NOT NULL DEFAULT '',
  options    jsonb NOT NULL DEFAULT '{{}}',
  created_at timestamptz NOT NULL DEFAULT now(),
  error      text  -- Why the row was set aside. Clear it to have the row tried again.
);

CREATE INDEX ON {0} (id) WHERE error IS NULL;
)";

constexpr const char* notifier_text = R"(SELECT tgfoid::regprocedure::text FROM pg_trigger
  WHERE tgrelid = to_regclass($1) AND tgname = 'muster_outbox_notify')";

constexpr const char* identity_text = R"(SELECT
  format('%s.%I.%s.%I', system_identifier, current_database(), relnamespace::regnamespace, relname)
  FROM pg_control_system(), pg_class WHERE oid = to_regclass($1))";

constexpr std::string_view read_text =
    R"(SELECT id || ':' || uid, CASE WHEN size <= {2} THEN '' END,
    CASE WHEN size <= {2} THEN queue END, CASE WHEN size <= {2} THEN body END,
    CASE WHEN size <= {2} THEN options::text END
  FROM (SELECT *, sum(size) OVER (ORDER BY id) - size AS before
    FROM (SELECT id, uid, queue, body, options, octet_length(queue)::bigint
        + coalesce(octet_length(body), 0) + coalesce(octet_length(options::text), 0) AS size
      FROM {0} WHERE error IS NULL ORDER BY id LIMIT $1) AS first) AS summed
  WHERE before < {1} ORDER BY id)";

constexpr std::string_view named_rows = R"((id, uid) IN (
  SELECT split_part(name, ':', 1)::bigint, split_part(name, ':', 2)::uuid
  FROM unnest(string_to_array($1, ',')) AS name))";

std::string quote_identifier(std::string_view name) {
  if (name.empty() || name.size() > identifier_bytes)
    throw UsageError{"--table must be NAME or SCHEMA.NAME, each of 1 to 63 bytes"};
  std::string quoted{'"'};
  for (const char byte : name) quoted.append(byte == '"' ? 2 : 1, byte);
  return quoted + '"';
}

/// With its dot, or empty.
std::string quote_schema(const std::string& name) {
  const std::size_t dot = name.find('.');
  return dot == name.npos ? "" : quote_identifier(name.substr(0, dot)) + '.';
}

}  // namespace

std::string quote_table(const std::string& name) {
  return quote_schema(name) + quote_identifier(name.substr(name.find('.') + 1));
}

std::string schema_of(const std::string& name) {
  return fmt::format(schema_text, quote_table(name));
}

Table::Table(Database& database, std::string quoted)
    : database_(database), quoted_(std::move(quoted)) {
  const Database::Rows found = database_.run(identity_text, {quoted_});
  if (found.empty()) {
    throw Failure{"PostgreSQL has no table " + runtime::printable(quoted_) +
                  "; `muster outbox --schema` prints how to make it"};
  }
  identity_ = found.front().front().value_or("");
}

std::optional<std::string> Table::pending_upgrade() {
  const Database::Rows found = database_.run(notifier_text, {quoted_});
  if (found.empty()) return std::nullopt;
  return "DROP FUNCTION " + found.front().front().value_or("") + " CASCADE";
}

std::vector<Row> Table::read(std::size_t most) {
  std::vector<Row> rows;
  for (auto& fields : database_.run(fmt::format(read_text, quoted_, batch_bytes, row_bytes),
                                    {std::to_string(most)})) {
    if (!fields[0]) throw Failure{"a row of the outbox has no id or no uid"};
    rows.push_back({.name = std::move(*fields[0]),
                    .too_big = !fields[1],
                    .queue = std::move(fields[2]).value_or(""),
                    .body = std::move(fields[3]).value_or(""),
                    .options = std::move(fields[4]).value_or("{}")});
  }
  return rows;
}

std::vector<Row> Table::find_untranslatable(std::size_t most) {
  const std::string first = fmt::format(
      "SELECT id || ':' || uid FROM {} WHERE error IS NULL ORDER BY id LIMIT $1", quoted_);
  const std::string convert = fmt::format(
      "SELECT length(convert_to(concat(queue, body, options), 'UTF8')) FROM {} WHERE {}", quoted_,
      named_rows);
  std::vector<Row> rows;
  for (const auto& fields : database_.run(first, {std::to_string(most)})) {
    const std::string name = fields[0].value_or("");
    try {
      database_.run(convert, {name});
    } catch (const Untranslatable&) {
      rows.push_back({.name = name});
    }
  }
  return rows;
}

void Table::remove(const std::string& names) {
  database_.run(fmt::format("DELETE FROM {} WHERE {}", quoted_, named_rows), {names});
}

void Table::set_aside(const std::string& name, const std::string& reason) {
  database_.run(fmt::format("UPDATE {} SET error = $2 WHERE {}", quoted_, named_rows),
                {name, reason});
}

}  // namespace muster::cli::outbox
