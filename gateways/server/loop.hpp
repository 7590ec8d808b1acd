#pragma once

// An event loop, which moves bytes between some of a port's sockets and their sessions.
//
// It works in turns. Events only note what happened and mark their connection; a turn then advances
// every marked session, submits all their calls at once, and writes to each socket once. The busier
// the node, the more one turn gathers, and an idle one adds no delay.
//
// A lone call is carried through the node by this thread, sync and all, which saves waking two. If
// that takes long, a second thread picks the loop up: see `LoopWatchdog`.
//
// Planners hold a client's id, never its connection, so that closing one is just erasing it.

#include <array>
#include <atomic>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/steady_timer.hpp>
#include <map>
#include <unordered_map>

#include "gateways/server/loop_watchdog.hpp"
#include "gateways/server/port.hpp"
#include "supervisors/process/descriptor.hpp"

namespace muster::gateway {

namespace asio = boost::asio;
using asio::ip::tcp;

/// A connection that has just been accepted.
struct Newcomer {
  supervisors::Descriptor socket;
  tcp::endpoint peer;
  ClientId id{};
  bool surplus = false;
};

class Loop {
 public:
  using Time = SteadyClock::time_point;

  explicit Loop(Port& port);
  ~Loop();

  /// Serves until it has drained, or is aborted.
  void run();

  // For any thread.

  void adopt(Newcomer newcomer);
  /// How many connections it has adopted and not closed.
  [[nodiscard]] std::size_t load() const { return load_; }
  /// Memory is tight: it looks for connections to drop until that is over.
  void review();
  void drain();
  void abort() { io_.stop(); }
  asio::io_context& io() { return io_; }

  // For handlers that run on `io`.

  /// When each of its surplus connections came, and so in order.
  [[nodiscard]] const std::map<ClientId, Time>& surplus() const { return surplus_; }
  /// Answers what that one has sent, or else tells it why not, and closes it.
  void evict(ClientId id);

 private:
  struct Connection;

  static constexpr std::size_t read_bytes = 128 << 10;

  auto handler(const Connection& connection, void (Loop::*handle)(Connection&));
  void open(Newcomer newcomer);
  void count_out();

  void run_loop();
  void carry_calls();
  void submit_calls();
  Connection* find(ClientId id);
  void close(Connection& connection);
  void mark(Connection& connection);
  void schedule_turn();

  void turn();
  void advance_marked();
  void advance(Connection& connection);
  void call_waiting();
  void set_gate_alarm(Time time);

  void count_buffers(Connection& connection);
  void review_soon();
  void shed();

  void exchange_bytes(Connection& connection);
  void set_alarm(Connection& connection);
  void on_alarm(Connection& connection);
  void await_input(Connection& connection);
  void read(Connection& connection);
  bool write(Connection& connection);
  void on_room(Connection& connection);
  bool part(Connection& connection);
  void set_deadline(Connection& connection, std::chrono::milliseconds within);
  void on_deadline(Connection& connection);

  // Each member may use those above it as it is destroyed.
  asio::io_context io_{1};
  Port& port_;
  Host host_;
  std::chrono::milliseconds send_timeout_;
  Dispatcher dispatcher_;
  std::unordered_map<ClientId, std::unique_ptr<Connection>> connections_;
  std::map<ClientId, Time> surplus_;
  asio::steady_timer gate_timer_{io_};
  asio::steady_timer review_timer_{io_};

  LoopWatchdog watchdog_;
  std::atomic<std::size_t> load_ = 0;
  std::size_t buffered_ = 0;  ///< Its part of the port's `Buffers`.
  std::vector<ClientId> marked_;
  std::vector<ClientId> serving_;
  std::array<char, read_bytes> scratch_{};
  Time now_;  ///< At the start of the latest turn.
  Session::Alarm gate_alarm_;
  Time next_call_;  ///< Of those in line, at the earliest.
  bool refuses_late_ = false;
  bool carries_calls_ = false;  ///< Once this turn is over.
  bool reviewing_ = false;
  bool turn_scheduled_ = false;
  bool draining_ = false;
};

}  // namespace muster::gateway
