#include "gateways/server/loop.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <spdlog/spdlog.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <algorithm>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/post.hpp>
#include <future>
#include <tuple>
#include <utility>

#include "actors/threads/executor.hpp"

namespace muster::gateway {
namespace {

using actors::Executor;
using boost::system::error_code;
using runtime::Millis;

/// While memory is tight, since every connection may be about to send this much.
constexpr std::size_t tight_read_bytes = 8 << 10;
constexpr Millis long_turn{5};
/// A producer's and a consumer's.
constexpr std::size_t lone_operations = 2;
constexpr std::size_t few_operations = 64;
constexpr Millis review_interval{250};
/// When refusals come this late, those in line are called only so often. That leaves this thread,
/// and the cores, to the refusals.
constexpr Millis late_refusal{20};
constexpr Millis calling_pause{10};
/// How long a connection that is being closed gets to take its last replies.
constexpr Millis parting_time{2000};

std::string to_string(const tcp::endpoint& endpoint) {
  const std::string address = endpoint.address().to_string();
  return (endpoint.address().is_v6() ? '[' + address + ']' : address) + ':' +
         std::to_string(endpoint.port());
}

bool kernel_holds_output(tcp::socket& socket) {
  int bytes = 0;
  return ioctl(socket.native_handle(), SIOCOUTQNSD, &bytes) == 0 && bytes > 0;
}

/// How long ago the kernel received its latest bytes.
Millis age_of_input(tcp::socket& socket) {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(socket.native_handle(), IPPROTO_TCP, TCP_INFO, &info, &size);
  return Millis{info.tcpi_last_data_recv};
}

}  // namespace

struct Loop::Connection {
  Connection(tcp::socket accepted, std::unique_ptr<Session> opened)
      : socket(std::move(accepted)),
        timer(socket.get_executor()),
        alarm(socket.get_executor()),
        session(std::move(opened)) {}

  [[nodiscard]] ClientId id() const { return session->client().id; }

  tcp::socket socket;
  asio::steady_timer timer;
  asio::steady_timer alarm;
  std::unique_ptr<Session> session;
  Session::Alarm alarm_set;
  /// Set while the socket takes none of the output, and once the last of it has been written.
  std::optional<Time> deadline;
  Time last_served;          ///< When it last read, had its turn or began to hold any.
  std::size_t buffered = 0;  ///< As the gateway's sum has it.
  bool marked = false;
  bool awaiting_input = false;
  bool awaiting_room = false;
  bool answered = false;  ///< Something has been written to it.
  bool parting = false;
};

Loop::Loop(Port& port)
    : port_(port),
      host_(port.host),
      send_timeout_(port.send_timeout),
      dispatcher_(
          port.broker, [this] { asio::post(io_, [this] { turn(); }); }, host_.buffers),
      watchdog_(long_turn) {}

Loop::~Loop() = default;

void Loop::run() {
  const auto keep_running =
      asio::require(io_.get_executor(), asio::execution::outstanding_work.tracked);
  auto second = std::async(std::launch::async, [this] {
    if (watchdog_.stand_by()) run_loop();
  });
  run_loop();
  second.get();
  connections_.clear();
  dispatcher_.flush();
}

void Loop::adopt(Newcomer newcomer) {
  if (load_++ == 0) ++port_.loops_in_use;
  ++host_.buffers->connections;
  asio::dispatch(io_, [this, taken = std::move(newcomer)]() mutable { open(std::move(taken)); });
}

void Loop::review() {
  asio::dispatch(io_, [this] {
    if (!reviewing_) review_soon();
  });
}

void Loop::drain() {
  asio::post(io_, [this] {
    draining_ = true;
    send_timeout_ = std::min(send_timeout_, parting_time);
    for (const auto& [id, connection] : connections_) {
      connection->session->drain();
      connection->deadline.reset();
      mark(*connection);
    }
    schedule_turn();
  });
}

void Loop::evict(ClientId id) {
  // If the loop is behind, this may be a probe that has yet to be read.
  read(*find(id));
  if (Connection* connection = find(id)) {
    connection->session->advance();
    if (write(*connection) && !connection->answered)
      port_.turn_away(connection->socket.native_handle());
    close(*connection);
  }
}

/// A handler that runs only if its wait succeeded and the connection is still open.
auto Loop::handler(const Connection& connection, void (Loop::*handle)(Connection&)) {
  return [this, id = connection.id(), handle](error_code error) {
    if (Connection* open = error ? nullptr : find(id)) (this->*handle)(*open);
  };
}

void Loop::open(Newcomer newcomer) {
  error_code error;
  tcp::socket socket{io_};
  socket.assign(newcomer.peer.protocol(), newcomer.socket.get(), error);
  if (error) return count_out();
  std::ignore = newcomer.socket.release();
  socket.non_blocking(true, error);
  if (error) return count_out();

  Client client{newcomer.id, to_string(newcomer.peer), to_string(socket.local_endpoint(error))};
  client.surplus = newcomer.surplus;
  if (newcomer.surplus) surplus_.emplace(newcomer.id, SteadyClock::now());
  auto& connection = connections_[newcomer.id] = std::make_unique<Connection>(
      std::move(socket), port_.wire.open(std::move(client), host_, dispatcher_));
  await_input(*connection);
  set_alarm(*connection);
}

void Loop::count_out() {
  --host_.buffers->connections;
  if (--load_ == 0) --port_.loops_in_use;
}

/// For the thread that has the loop.
void Loop::run_loop() try {
  while (io_.run_one() > 0) {
    if (!std::exchange(carries_calls_, false)) continue;
    carry_calls();
    if (!watchdog_.return_to_loop()) return;
  }
  watchdog_.end();
} catch (...) {
  io_.stop();
  watchdog_.end();
  throw;
}

void Loop::carry_calls() {
  Executor::LentThread thread{Executor::Work::may_block};
  dispatcher_.flush();
  watchdog_.leave_loop();
  thread.run([this] { return dispatcher_.has_completions(); });
}

/// Mostly the router only puts a few calls behind others, which is not worth waking a thread for.
/// With many, the broker gets to work while this thread writes.
void Loop::submit_calls() {
  const std::size_t operations = dispatcher_.unflushed();
  if (operations == 0 || operations > few_operations) return dispatcher_.flush();
  carries_calls_ = std::max(operations, dispatcher_.admission().in_flight()) <= lone_operations &&
                   watchdog_.is_standing_by();
  if (carries_calls_) return;
  Executor::LentThread thread{Executor::Work::brief};
  dispatcher_.flush();
  thread.run();
}

Loop::Connection* Loop::find(ClientId id) {
  const auto found = connections_.find(id);
  return found == connections_.end() ? nullptr : found->second.get();
}

void Loop::close(Connection& connection) {
  host_.buffers->bytes -= connection.buffered;
  buffered_ -= connection.buffered;
  surplus_.erase(connection.id());
  count_out();
  connections_.erase(connection.id());
  schedule_turn();  // Its session may have left jobs to release.
}

void Loop::mark(Connection& connection) {
  if (!std::exchange(connection.marked, true)) marked_.push_back(connection.id());
  schedule_turn();
}

void Loop::schedule_turn() {
  if (!std::exchange(turn_scheduled_, true)) asio::post(io_, [this] { turn(); });
}

void Loop::turn() {
  now_ = SteadyClock::now();
  turn_scheduled_ = true;  // This turn serves whatever the completions mark.
  for (Completion& completion : dispatcher_.take_completions()) {
    if (Connection* connection = find(completion.client)) {
      connection->session->complete(completion.call, std::move(completion.replies));
      mark(*connection);
    } else {
      dispatcher_.release(granted_tokens(completion.replies));
    }
  }
  turn_scheduled_ = false;

  host_.cluster_seen.reset();
  serving_.swap(marked_);
  advance_marked();
  call_waiting();
  submit_calls();
  for (const ClientId id : serving_) {
    if (Connection* connection = find(id)) exchange_bytes(*connection);
  }
  serving_.clear();
  if (host_.buffers->full()) shed();
  dispatcher_.replies_counted();
  if (draining_ && connections_.empty()) io_.stop();
}

/// When this thread is what a flood of additions waits for, their gate never fills, and a
/// heartbeat would wait for all that the sockets hold. So a long turn closes it too.
void Loop::advance_marked() {
  Admission& admission = dispatcher_.admission();
  admission.set_time(now_);
  admission.share_with(port_.loops_in_use);
  const std::uint64_t refused = host_.refused;
  bool sampled = false;
  for (const ClientId id : serving_) {
    Connection* connection = find(id);
    if (connection == nullptr) continue;
    connection->marked = false;
    advance(*connection);
    if (host_.refused != refused && !std::exchange(sampled, true))
      refuses_late_ = age_of_input(connection->socket) >= late_refusal;
    if (SteadyClock::now() > now_ + long_turn) admission.set_shut(Gate::additions, true);
  }
  admission.set_shut(Gate::additions, false);
}

void Loop::advance(Connection& connection) {
  if (connection.session->advance()) mark(connection);
  count_buffers(connection);
}

void Loop::call_waiting() {
  if (now_ < next_call_) return set_gate_alarm(next_call_);
  const auto again = dispatcher_.admission().call_waiting([this](ClientId id) {
    Connection* connection = find(id);
    if (connection == nullptr) return;
    if (connection->session->output().empty()) connection->last_served = now_;
    advance(*connection);
    serving_.push_back(id);
  });
  if (std::exchange(refuses_late_, false)) next_call_ = SteadyClock::now() + calling_pause;
  if (again) set_gate_alarm(*again);
}

void Loop::set_gate_alarm(Time time) {
  if (gate_alarm_ && *gate_alarm_ <= time) return;
  gate_timer_.expires_at(*(gate_alarm_ = time));
  gate_timer_.async_wait([this](error_code error) {
    if (error) return;
    gate_alarm_.reset();
    schedule_turn();
  });
}

void Loop::count_buffers(Connection& connection) {
  const std::size_t buffered = connection.session->buffered();
  if (connection.buffered == 0) connection.last_served = now_;
  if (const std::size_t change = buffered - std::exchange(connection.buffered, buffered)) {
    host_.buffers->bytes += change;
    buffered_ += change;
  }
  if (host_.buffers->tight() && !reviewing_) port_.review_all();
}

/// Goes on for as long as memory is tight.
void Loop::review_soon() {
  reviewing_ = true;
  review_timer_.expires_after(review_interval);
  review_timer_.async_wait([this](error_code) {
    now_ = SteadyClock::now();
    shed();
    // Some were held back by the others, and no event of their own will wake them.
    for (const auto& [id, connection] : connections_) {
      if (connection->buffered > 0) mark(*connection);
    }
    reviewing_ = false;
    if (host_.buffers->tight()) review_soon();
  });
}

/// Drops those who hold more than their share, the longest stalled first: while memory is tight
/// if they have stalled for long, and while it is full in any case, but for the last of them:
/// one client alone has only its own limits.
void Loop::shed() {
  std::vector<Connection*> heavy;
  for (const auto& [id, connection] : connections_) {
    if (host_.buffers->too_much(connection->buffered)) heavy.push_back(connection.get());
  }
  std::ranges::sort(heavy, {}, &Connection::last_served);
  for (Connection* connection : heavy) {
    const bool others_left =
        connection != heavy.back() || host_.buffers->bytes - buffered_ >= limits::tight_bytes;
    const bool stalled = connection->last_served + limits::stall_time <= now_ &&
                         !dispatcher_.admission().keeps_waiting(connection->id());
    const bool crowds = host_.buffers->full() && others_left;
    if (!(stalled ? host_.buffers->tight() : crowds)) continue;
    ++host_.traffic->shed;
    port_.warn_sparingly(fmt::format("dropping client {}: it holds {} bytes, and all clients {}",
                                     connection->session->client().peer, connection->buffered,
                                     host_.buffers->bytes.load()));
    close(*connection);
  }
}

void Loop::exchange_bytes(Connection& connection) {
  if (!write(connection)) return close(connection);
  count_buffers(connection);
  if (connection.session->finished() && !part(connection)) return close(connection);
  await_input(connection);
  set_alarm(connection);
}

/// An alarm that has become too early is left to ring, which costs less than moving it each turn.
void Loop::set_alarm(Connection& connection) {
  const Session::Alarm wanted = connection.session->alarm();
  if (!wanted || (connection.alarm_set && *connection.alarm_set <= *wanted)) return;
  connection.alarm_set = wanted;
  connection.alarm.expires_at(*wanted);
  connection.alarm.async_wait(handler(connection, &Loop::on_alarm));
}

void Loop::on_alarm(Connection& connection) {
  connection.alarm_set.reset();
  mark(connection);
}

void Loop::await_input(Connection& connection) {
  if (connection.awaiting_input || !connection.session->wants_input()) return;
  connection.awaiting_input = true;
  connection.socket.async_wait(tcp::socket::wait_read, handler(connection, &Loop::read));
}

void Loop::read(Connection& connection) {
  connection.awaiting_input = false;
  error_code error;
  const std::size_t most = host_.buffers->tight() ? tight_read_bytes : read_bytes;
  const std::size_t bytes = connection.socket.read_some(asio::buffer(scratch_, most), error);
  if (error == asio::error::eof) {
    connection.session->hang_up();
  } else if (error && error != asio::error::would_block) {
    return close(connection);
  }
  host_.traffic->bytes_in += bytes;
  connection.session->receive({scratch_.data(), bytes});
  count_buffers(connection);
  mark(connection);
}

/// Returns false if the connection is broken.
bool Loop::write(Connection& connection) {
  Session& session = *connection.session;
  if (session.output().empty()) return true;
  error_code error;
  const std::size_t bytes = connection.socket.write_some(asio::buffer(session.output()), error);
  if (error && error != asio::error::would_block) return false;
  if (bytes > 0) {
    if (session.output_full()) mark(connection);
    host_.traffic->bytes_out += bytes;
    session.sent(bytes);
    connection.answered = true;
    connection.last_served = now_;
    connection.deadline.reset();
  }
  if (session.output().empty()) return true;

  if (!connection.deadline) set_deadline(connection, send_timeout_);
  if (!std::exchange(connection.awaiting_room, true)) {
    connection.socket.async_wait(tcp::socket::wait_write, handler(connection, &Loop::on_room));
  }
  return true;
}

void Loop::on_room(Connection& connection) {
  connection.awaiting_room = false;
  mark(connection);
}

/// Closing a socket that the client still writes to resets it, which can destroy replies on their
/// way. So the client is told that no more come, and gets a moment to close first. Returns false
/// once there is no need to wait.
bool Loop::part(Connection& connection) {
  if (connection.session->hung_up()) return false;
  if (draining_ && !kernel_holds_output(connection.socket)) return false;
  if (!std::exchange(connection.parting, true)) {
    error_code ignored;
    connection.socket.shutdown(tcp::socket::shutdown_send, ignored);
  }
  if (!connection.deadline) set_deadline(connection, parting_time);
  return true;
}

void Loop::set_deadline(Connection& connection, Millis within) {
  connection.deadline = SteadyClock::now() + within;
  connection.timer.expires_at(*connection.deadline);
  connection.timer.async_wait(handler(connection, &Loop::on_deadline));
}

void Loop::on_deadline(Connection& connection) {
  const auto overdue = [&] {
    return connection.deadline && *connection.deadline <= SteadyClock::now();
  };
  if (!overdue()) return;
  // The kernel reports room only when there is plenty, so a slow reader may have made some.
  if (connection.parting || !write(connection)) return close(connection);
  if (!overdue()) return mark(connection);
  spdlog::warn("{}: dropping client {}: it has not read its replies for {}", port_.wire.name,
               connection.session->client().peer, runtime::format_duration(send_timeout_));
  close(connection);
}

}  // namespace muster::gateway
