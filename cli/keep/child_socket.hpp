#pragma once

#include <poll.h>
#include <sys/types.h>

#include <list>
#include <span>
#include <string>
#include <vector>

#include "cli/keep/child_session.hpp"
#include "gateways/resp/parser.hpp"
#include "supervisors/process/descriptor.hpp"

namespace muster::cli {

/// The socket of one kept child, with its connections. Nothing here blocks, and it has no lock.
class ChildSocket {
 public:
  /// Throws `std::system_error`.
  explicit ChildSocket(ChildSession& session);
  ~ChildSocket();

  [[nodiscard]] std::string path() const { return folder_ + "/socket"; }
  /// The process that has asked for a job last. A wrapper such as `npx` may have started it.
  [[nodiscard]] pid_t asker() const { return asker_; }

  /// Appends what to poll, and `serve` then takes just those.
  void watch(std::vector<pollfd>& sources) const;
  void serve(std::span<const pollfd> polled);
  /// Answers what waits, after the session has changed. True if `watch` now has more to poll.
  bool catch_up();
  /// Whether it has answers that the next `serve` or `catch_up` will send.
  [[nodiscard]] bool holds_back() const;

 private:
  struct Connection {
    supervisors::Descriptor socket;
    pid_t peer = 0;
    std::string input;
    resp::Parser parser;
    bool is_waiting = false;  ///< The parser's request has no answer yet.
    bool holds_back = false;
    bool is_broken = false;
    std::string output;
    std::size_t sent = 0;
  };

  void accept_all();
  static void read(Connection& connection);
  void answer(Connection& connection);
  static void write(Connection& connection);

  ChildSession& session_;
  const std::string folder_;
  supervisors::Descriptor listener_;
  std::list<Connection> connections_;
  pid_t asker_ = 0;
};

}  // namespace muster::cli
