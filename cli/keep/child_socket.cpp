#include "cli/keep/child_socket.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>

#include "cli/tasks/worker_socket.hpp"
#include "runtime/model/text.hpp"

namespace muster::cli {
namespace {

constexpr std::size_t most_connections = 16;
/// Past this, of commands that wait or of answers that are not read, a connection is not read.
constexpr std::size_t most_buffered = 1 << 20;

std::string make_private_folder() {
  std::string folder = std::filesystem::temp_directory_path() / "muster-keep-XXXXXX";
  if (mkdtemp(folder.data()) != nullptr) return folder;
  throw std::system_error{supervisors::last_error(), "cannot make " + runtime::printable(folder)};
}

}  // namespace

// Unlike a script's socket it has a path, since Node.js 18 cannot reach an abstract name.
ChildSocket::ChildSocket(ChildSession& session)
    : session_(session), folder_(make_private_folder()) {
  try {
    listener_ = listen_at(path());
  } catch (const std::system_error& error) {
    rmdir(folder_.c_str());
    throw std::system_error{error.code(), "cannot listen at " + runtime::printable(path(), 200)};
  }
}

ChildSocket::~ChildSocket() {
  unlink(path().c_str());
  rmdir(folder_.c_str());
}

void ChildSocket::watch(std::vector<pollfd>& sources) const {
  sources.push_back({listener_.get(), POLLIN});
  for (const Connection& each : connections_) {
    const bool has_room = each.input.size() + each.output.size() < most_buffered;
    const int events =
        (has_room ? POLLIN : 0) | (each.output.empty() || each.holds_back ? 0 : POLLOUT);
    sources.push_back({each.socket.get(), static_cast<short>(events)});
  }
}

void ChildSocket::serve(std::span<const pollfd> polled) {
  auto connection = connections_.begin();
  for (const pollfd& source : polled.subspan(1)) {
    if ((source.revents & ~POLLOUT) != 0) read(*connection);
    ++connection;
  }
  catch_up();
  connections_.remove_if([](const Connection& each) { return each.is_broken; });
  if (polled.front().revents != 0) accept_all();
}

bool ChildSocket::catch_up() {
  bool has_more = false;
  for (Connection& each : connections_) {
    const bool was_full = each.input.size() >= most_buffered;
    const bool had_waited = each.is_waiting;
    answer(each);
    // The receipt of a report waits a moment for the next job, so that the child wakes only once.
    each.holds_back = each.is_waiting && !had_waited && !each.output.empty();
    if (!each.holds_back) write(each);
    has_more |= was_full || each.is_broken || !each.output.empty();
  }
  return has_more;
}

bool ChildSocket::holds_back() const {
  return std::ranges::any_of(connections_, &Connection::holds_back);
}

void ChildSocket::accept_all() {
  while (supervisors::Descriptor accepted{
      accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK)}) {
    const std::optional<pid_t> peer = peer_of_this_user(accepted);
    if (peer && connections_.size() < most_connections)
      connections_.push_back({std::move(accepted), *peer});
  }
}

void ChildSocket::read(Connection& connection) {
  std::array<char, 64 << 10> buffer;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  const ssize_t size = ::read(connection.socket.get(), buffer.data(), buffer.size());
  if (size > 0) connection.input.append(buffer.data(), size);
  if (size == 0 || (size < 0 && errno != EAGAIN)) connection.is_broken = true;
}

void ChildSocket::answer(Connection& connection) {
  using Outcome = resp::Parser::Outcome;
  protocol::RespWriter out{connection.output, protocol::RespVersion::resp2};
  std::string_view unread = connection.input;
  while (!connection.is_broken) {
    const Outcome parsed =
        connection.is_waiting ? Outcome::request : connection.parser.parse(unread);
    if (parsed == Outcome::incomplete) break;
    if (parsed != Outcome::request) {
      const auto code =
          parsed == Outcome::too_big ? runtime::ErrorCode::too_big : runtime::ErrorCode::invalid;
      session_.refuse({code, connection.parser.problem()}, out);
      connection.is_broken = parsed != Outcome::too_big;
      continue;
    }
    const protocol::PackedWords& command = connection.parser.request();
    if (runtime::equal_ignoring_case(command[0], "GETJOB")) asker_ = connection.peer;
    connection.is_waiting = !session_.answer(command, out);
    if (connection.is_waiting) break;
  }
  connection.input.erase(0, connection.input.size() - unread.size());
}

void ChildSocket::write(Connection& connection) {
  if (connection.output.empty()) return;
  const std::string_view unsent = std::string_view{connection.output}.substr(connection.sent);
  const ssize_t size = send(connection.socket.get(), unsent.data(), unsent.size(), MSG_NOSIGNAL);
  // What a child has sent before it went still counts, so only a read ends the connection.
  connection.sent += size >= 0 ? size : errno == EAGAIN ? 0 : unsent.size();
  if (connection.sent < connection.output.size()) return;
  connection.output = {};
  connection.sent = 0;
}

}  // namespace muster::cli
