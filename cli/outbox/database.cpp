#include "cli/outbox/database.hpp"

#include <libpq-fe.h>
#include <poll.h>
#include <spdlog/spdlog.h>

#include <array>

#include "cli/failure.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli::outbox {
namespace {

constexpr runtime::Millis socket_slice{200};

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
  // The URL wins over those before it. A standby would show rows that are gone. It blocks, since
  // only then does libpq go on from a silent host to the next.
  const auto keys =
      std::to_array<const char*>({"fallback_application_name", "connect_timeout", "dbname",
                                  "target_session_attrs", "client_encoding", nullptr});
  const auto values = std::to_array<const char*>(
      {"muster outbox", "10", url.c_str(), "read-write", "UTF8", nullptr});
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), 1));
  if (!connection_) throw std::bad_alloc{};
  PGconn* const connection = connection_.get();
  PQsetNoticeProcessor(
      connection,
      [](void*, const char* notice) { spdlog::info("PostgreSQL: {}", one_line(notice)); }, nullptr);
  if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0) fail();
}

Database::Rows Database::run(const std::string& statement,
                             const std::vector<std::string>& parameters) {
  PGconn* const connection = connection_.get();
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  if (PQsendQueryParams(connection, statement.c_str(), static_cast<int>(values.size()), nullptr,
                        values.data(), nullptr, nullptr, 1) == 0) {
    fail();
  }
  for (int unsent = 0; (unsent = PQflush(connection)) != 0; take_input()) {
    if (unsent < 0) fail();
    await_socket(POLLIN | POLLOUT);
  }

  // The commit comes after the statement's own result, and may still fail.
  std::optional<std::string> untranslatable;
  for (Rows rows;;) {
    for (; PQisBusy(connection) != 0; take_input()) await_socket(POLLIN);
    const std::unique_ptr<PGresult, void (*)(PGresult*)> result{PQgetResult(connection), PQclear};
    if (!result && untranslatable) throw Untranslatable{*untranslatable};
    if (!result) return rows;
    if (const char* state = PQresultErrorField(result.get(), PG_DIAG_SQLSTATE);
        state != nullptr && std::string_view{state} == "22P05") {
      untranslatable = one_line(PQresultErrorMessage(result.get()));
      continue;
    }
    if (const auto status = PQresultStatus(result.get());
        status != PGRES_TUPLES_OK && status != PGRES_COMMAND_OK) {
      fail(PQresultErrorField(result.get(), PG_DIAG_MESSAGE_PRIMARY));
    }
    for (int row = 0; row < PQntuples(result.get()); ++row) {
      auto& fields = rows.emplace_back(PQnfields(result.get()));
      for (int column = 0; column < static_cast<int>(fields.size()); ++column) {
        if (PQgetisnull(result.get(), row, column) != 0) continue;
        fields[column].emplace(PQgetvalue(result.get(), row, column),
                               PQgetlength(result.get(), row, column));
      }
    }
  }
}

bool Database::await_notification(runtime::Millis wait) {
  // Some may have come with a statement's result.
  const bool earlier = take_notifications();
  if (is_ready(PQsocket(connection_.get()), POLLIN, earlier ? runtime::Millis{0} : wait))
    take_input();
  return take_notifications() || earlier;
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

bool Database::take_notifications() {
  bool any = false;
  while (PGnotify* const notification = PQnotifies(connection_.get())) {
    PQfreemem(notification);
    any = true;
  }
  return any;
}

void Database::fail(const char* message) const {
  throw Failure{"PostgreSQL: " +
                one_line(message != nullptr ? message : PQerrorMessage(connection_.get()))};
}

}  // namespace muster::cli::outbox
