#include "cli/outbox/database.hpp"

#include <libpq-fe.h>
#include <poll.h>
#include <spdlog/spdlog.h>

#include <array>

#include "cli/failure.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli::outbox {
namespace {

using namespace std::string_view_literals;

constexpr runtime::Millis socket_slice{200};

constexpr std::string_view untranslatable_character = "22P05";
constexpr std::string_view lock_not_available = "55P03";

// Each transaction sets these for itself:
// - Timeouts below `Database::patience`. A waiting statement would outlive its client otherwise.
// - The application's name. Given when connecting, it would stay in a pooled session for others.
// - A synchronous commit, so that a DELETE that was answered survives a crash.
// - No conversion if the database has no encoding, since converting would fail.
constexpr const char* local_settings = R"(SELECT
  set_config('lock_timeout', '2s', true),
  set_config('statement_timeout', '50s', true),
  CASE current_setting('application_name')
    WHEN '' THEN set_config('application_name', 'muster outbox', true) END,
  CASE current_setting('synchronous_commit')
    WHEN 'off' THEN set_config('synchronous_commit', 'on', true) END,
  CASE current_setting('server_encoding')
    WHEN 'SQL_ASCII' THEN set_config('client_encoding', 'SQL_ASCII', true) END)";

/// libpq's messages have several lines.
std::string one_line(std::string_view message) {
  std::string line;
  for (const char byte : message) {
    const bool blank = byte == '\n' || byte == '\t' || byte == ' ';
    if (!blank || !line.ends_with(' ')) line += blank ? ' ' : byte;
  }
  if (line.ends_with(' ')) line.pop_back();
  return runtime::printable(line, 450);
}

bool is_ready(int socket, short events, runtime::Millis wait) {
  pollfd interest{socket, events};
  return poll(&interest, 1, static_cast<int>(wait.count())) > 0;
}

Database::Rows rows_of(const PGresult& result) {
  Database::Rows rows;
  for (int row = 0; row < PQntuples(&result); ++row) {
    auto& fields = rows.emplace_back(PQnfields(&result));
    for (int column = 0; column < static_cast<int>(fields.size()); ++column) {
      if (PQgetisnull(&result, row, column) != 0) continue;
      fields[column].emplace(PQgetvalue(&result, row, column), PQgetlength(&result, row, column));
    }
  }
  return rows;
}

}  // namespace

void check_url(const std::string& url) {
  // libpq quotes what it cannot read. And it takes what follows a bare '@' or '/' in a password
  // for the host, the port or the database, which later messages name.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> options{
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree};
  bool clear = options != nullptr;
  if (url.starts_with("postgres://") || url.starts_with("postgresql://")) {
    const std::size_t first = url.find_first_of("@/", url.find("//") + 2);
    clear = clear && (first == url.npos || url.find('@', first + 1) == url.npos);
  }
  for (const PQconninfoOption* each = options.get(); clear && each->keyword != nullptr; ++each) {
    if (each->val == nullptr || std::string_view{each->keyword} != "port") continue;
    clear = std::string_view{each->val}.find_first_not_of("0123456789,") == std::string_view::npos;
  }
  if (clear) return;
  throw UsageError{
      "--postgres must be such as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with %40 for '@', "
      "%2F for '/' and %25 for '%' in its parts, or such as \"host=HOST dbname=DATABASE\""};
}

void Database::Finish::operator()(pg_conn* connection) const { PQfinish(connection); }

Database::Database(const std::string& url, std::function<void()> meanwhile)
    : meanwhile_(std::move(meanwhile)) {
  // The URL may override the timeout, and not the rest. A standby will not do: it could show rows
  // that are deleted. Only a blocking connect makes libpq go on from a silent host to the next.
  const auto keys = std::to_array<const char*>(
      {"connect_timeout", "dbname", "target_session_attrs", "client_encoding", nullptr});
  const auto values =
      std::to_array<const char*>({"10", url.c_str(), "read-write", "UTF8", nullptr});
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
  if (!connection_) throw std::bad_alloc{};
  PGconn* const connection = connection_.get();
  PQsetNoticeProcessor(
      connection,
      [](void*, const char* notice) { spdlog::info("PostgreSQL: {}", one_line(notice)); }, nullptr);
  if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0 ||
      PQenterPipelineMode(connection) == 0) {
    fail();
  }
}

Database::Rows Database::run(const std::string& statement,
                             const std::vector<std::string>& parameters) {
  for (bool has_warned = false;; has_warned = true) {
    // All of it goes at once, so a relay that freezes leaves no transaction open.
    send("BEGIN ISOLATION LEVEL READ COMMITTED");
    send(local_settings);
    send(statement, parameters);
    send("COMMIT");
    Results results = exchange();
    if (results.error_code.empty()) return std::move(results.rows.at(2));

    send("ROLLBACK");
    exchange();
    if (results.error_code == untranslatable_character) throw Untranslatable{results.error};
    if (results.error_code != lock_not_available) fail(results.error.c_str());
    if (!has_warned) spdlog::warn("PostgreSQL: waiting for a lock on the table or its rows");
  }
}

void Database::send(const std::string& statement, const std::vector<std::string>& parameters) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  if (PQsendQueryParams(connection_.get(), statement.c_str(), static_cast<int>(values.size()),
                        nullptr, values.data(), nullptr, nullptr, 1) == 0) {
    fail();
  }
}

Database::Results Database::exchange() {
  PGconn* const connection = connection_.get();
  if (PQpipelineSync(connection) == 0) fail();
  for (int unsent = 0; (unsent = PQflush(connection)) != 0; take_input()) {
    if (unsent < 0) fail();
    await_socket(POLLIN | POLLOUT);
  }

  for (Results results;;) {
    for (; PQisBusy(connection) != 0; take_input()) await_socket(POLLIN);
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result{PQgetResult(connection), PQclear};
    if (!result) {  // As after each statement.
      if (PQstatus(connection) != CONNECTION_OK) fail();
      continue;
    }
    const ExecStatusType status = PQresultStatus(result.get());
    if (status == PGRES_PIPELINE_SYNC) return results;
    results.rows.push_back(rows_of(*result));
    if (status != PGRES_FATAL_ERROR) continue;
    const char* const code = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
    const char* const message = PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY);
    const char* const severity = PQresultErrorField(result.get(), PG_DIAG_SEVERITY_NONLOCALIZED);
    // Anything worse than an ERROR ends the connection.
    if (code == nullptr || message == nullptr || severity == nullptr || severity != "ERROR"sv)
      fail(message);
    results.error_code = code;
    results.error = one_line(message);
  }
}

void Database::await_socket(short events) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  do {
    meanwhile_();
    if (is_ready(PQsocket(connection_.get()), events, socket_slice)) return;
  } while (std::chrono::steady_clock::now() < deadline);
  fail(("no answer within " + runtime::format_duration(patience)).c_str());
}

void Database::take_input() {
  if (PQconsumeInput(connection_.get()) == 0) fail();
}

void Database::fail(const char* message) const {
  throw Failure{"PostgreSQL: " +
                one_line(message != nullptr ? message : PQerrorMessage(connection_.get()))};
}

}  // namespace muster::cli::outbox
